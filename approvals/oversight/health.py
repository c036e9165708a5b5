"""Whether the log is sound: its newest checkpoint, its last full verification, and who has witnessed it."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from approvals import verifier
from approvals.oversight.models import Reader, Visit
from audit import alarms, checkpoints, export, keys, log, stores, timeline, tree
from audit.models import Alarm, Witness
from audit.proof import exports, kinds
from audit.proof.content_reader import VerificationError
from audit.proof.notes import Checkpoint

VERIFY_EVERY = timedelta(days=1)
_WITNESS_IS_LATE = timedelta(hours=1)


class WitnessCheck(NamedTuple):
    name: str
    size: int
    at: datetime


@dataclass(frozen=True)
class LogHealth:
    note: str | None
    size: int
    signed_at: datetime | None
    verification: timeline.Event | None
    witness: WitnessCheck | None
    has_alarm: bool

    @property
    def verification_is_late(self) -> bool:
        return not self.verification or self.verification.time < timezone.now() - 2 * VERIFY_EVERY

    @property
    def witness_is_late(self) -> bool:
        return not self.witness or self.witness.at < timezone.now() - _WITNESS_IS_LATE


def current() -> LogHealth:
    note = checkpoints.newest()
    visits = Visit.objects.filter(reader__scope=Reader.Scope.WITNESS, reader__revoked_at=None).select_related("reader")
    checks = [WitnessCheck(visit.reader.name, visit.size, visit.at) for visit in visits]
    checks += [
        WitnessCheck(each.name, each.size, each.cosigned_at) for each in Witness.objects.all() if each.cosigned_at
    ]
    return LogHealth(
        note,
        Checkpoint.open(note, keys.log_signer().verifier_key).size if note else 0,
        datetime.fromtimestamp(stores.current().written_at(checkpoints.FILE) or 0, UTC) if note else None,
        next(iter(timeline.newest(1, named=[kinds.VERIFIED.name])), None),
        max(checks, key=lambda check: check.at, default=None),
        Alarm.objects.filter(subject=tree.SUBJECT).exists(),
    )


def verification_is_due() -> bool:
    health = current()
    return not health.has_alarm and (
        not health.verification or health.verification.time < timezone.now() - VERIFY_EVERY
    )


def verify(watch: Callable[[Iterable[bytes]], Iterable[bytes]] = iter) -> exports.VerifiedExport:
    """Does what an outsider would do with an export. Raises Tampered, and leaves an alarm, if it does not hold."""
    try:
        with closing(export.lines()) as lines:
            verified = verifier.verify_export(watch(lines), keys.log_signer().verifier_key)
    except VerificationError as error:
        raise alarms.Tampered(tree.SUBJECT, f"the log does not verify: {str(error)[:300].rstrip('.')}") from None
    finally:
        log.record_alarms()
    with log.Transaction() as transaction:
        transaction.record(kinds.VERIFIED, actor=kinds.CONSOLE, subject=tree.SUBJECT, size=verified.checkpoint.size)
    return verified
