"""Replaces the log's key or the console's secret.

The new key is put on disk beside the old one, then the database is told in one transaction, then the new key takes the
old one's place. Nothing else starts in between, and a second run learns from the log how far the first one came.
"""

import secrets

from django.conf import settings

from approvals.execution import restore
from approvals.operations import database_role
from approvals.site import data_folder, queries, resealing, startup
from audit import checkpoints, evidence, keys, log, state, timeline, tree
from audit.proof import kinds
from audit.proof.notes import Signer, VerifierKey

_AUTHORITY_TAMPERED = (
    "People, keys, policy or budgets were added or removed outside the console. "
    "Look into that alarm, run `countersign clear_alarms`, and then rotate."
)


class RotationError(Exception):
    pass


def rotate_log_key() -> VerifierKey:
    _require_alone("log-key")
    seed = _pending_key("log-key")
    if not seed or not _is_handed_to(Signer(settings.LOG_ORIGIN, seed).verifier_key):
        _check_and_sign_log()
        seed = seed or _generate_pending_key("log-key")
        former, new = keys.log_signer().verifier_key, Signer(settings.LOG_ORIGIN, seed).verifier_key
        with log.Transaction() as tx:
            named = {"former_key": str(former), "verifier_key": str(new)}
            tx.record(kinds.KEY_ROTATED, actor=kinds.CONSOLE, subject=kinds.CONSOLE, **named)
    evidence.current_checkpoint()
    checkpoints.hand_over(successor := Signer(settings.LOG_ORIGIN, seed))
    _put_in_place("log-key")
    return successor.verifier_key


def rotate_secret() -> timeline.Event:
    """Returns the entry that records it."""
    _require_alone("secret")
    if not database_role.can_alter_log():
        raise RotationError(database_role.NOT_THE_OWNER)
    new = _pending_key("secret")
    if not new or not resealing.has_moved_to(new):
        _check_and_sign_log()
        new = new or _generate_pending_key("secret")
        try:
            resealing.move_to(new)
        except resealing.AuthorityTampered:
            data_folder.successor(settings.DATA_DIR, "secret").unlink()  # or else the alarm could not be cleared
            log.record_alarms()
            raise RotationError(_AUTHORITY_TAMPERED) from None
    _put_in_place("secret")
    with keys.sealing_with(new):
        log.record_alarms()
        evidence.current_checkpoint()
    return timeline.newest(1, named=[kinds.SECRET_ROTATED.name])[0]


def _require_alone(what: str) -> None:
    if others := queries.count_other_connections():
        raise RotationError(f"Stop every web server and worker first. Other connections to the database: {others}.")
    for other in data_folder.ROTATED.keys() - {what}:
        if _pending_key(other):
            raise RotationError(f"Another rotation is unfinished. Run `countersign rotate {other}` first.")


def _check_and_sign_log() -> None:
    startup.check()
    restore.freeze_if_restored()
    checkpoints.advance()
    while tree.has_pending():  # waiting entries are sealed too, and placing them can add an alarm's
        checkpoints.advance()


def _is_handed_to(key: VerifierKey) -> bool:
    return (timeline.last_body(kinds.KEY_ROTATED) or {}).get("verifier_key") == str(key)


def _pending_key(what: str) -> bytes:
    return bytes.fromhex(
        data_folder.read_secret(settings.DATA_DIR, data_folder.successor(settings.DATA_DIR, what).name)
    )


def _generate_pending_key(what: str) -> bytes:
    path = data_folder.successor(settings.DATA_DIR, what)
    data_folder.write_private(path, secrets.token_hex(32) + "\n")
    state.sync(path.parent)
    return _pending_key(what)


def _put_in_place(what: str) -> None:
    path = data_folder.successor(settings.DATA_DIR, what)
    path.replace(path.with_name(data_folder.ROTATED[what]))
    state.sync(path.parent)
