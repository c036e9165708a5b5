"""A file outside the database that lists every attempt to send, so that a restore loses none of them."""

import re
from collections.abc import Collection, Iterator

from django.db import transaction

from approvals.core import disk_space
from approvals.execution import folder_check, lost_payments, queries
from approvals.execution.models import Dispatch
from audit import alarms, stores

AHEAD = "the database has forgotten something that was let out"  # stored alarms are found by this text
FILE = folder_check.JOURNAL
_LINE = re.compile(rb"^([0-9a-f]{32}) ([0-9]{1,9})(?: (\{.*\}))?", re.MULTILINE)  # proposal, attempt, payment
_TAIL_BYTES = 6000  # more than one line, as two workers may write in another order than they committed


def write_on_commit(dispatches: Collection[Dispatch]) -> None:
    """Should the write fail, the error reaches the caller of the transaction, and nothing goes out."""
    if dispatches:
        disk_space.require_space()  # before the commit, or each would count as sent and never go out
        folder_check.require_current()
        transaction.on_commit(lambda: _write(dispatches))


def _write(dispatches: Collection[Dispatch]) -> None:
    payments = lost_payments.describe([each.proposal_id for each in dispatches])
    lines = (f"{each.proposal_id} {each.attempts} {payments.get(each.proposal_id, '')}" for each in dispatches)
    store = stores.current()
    # The newline comes first, so that a line that a crash cut short spoils no other.
    size = store.append(FILE, "".join(f"\n{line.rstrip()}" for line in lines).encode())
    if store.is_remote:
        folder_check.note_journal_size(size)


def is_ahead() -> bool:
    """Whether the journal lists an attempt that the database does not know. If so, it raises an alarm."""
    if ahead := any(missing_from_database(_TAIL_BYTES)):
        alarms.raise_alarm(FILE, AHEAD)
    return ahead


def missing_from_database(last_bytes: int | None = None) -> Iterator[tuple[str, str]]:
    """The proposal id of each such attempt, with what `lost_payments.describe` said of it, if anything."""
    for lines in _whole_lines(stores.current().read(FILE, -last_bytes if last_bytes else 0)):
        if found := _LINE.findall(lines):
            payments = {id.decode(): payment.decode() for id, _, payment in found if payment}
            for id in queries.unknown_attempts((id.decode(), int(number)) for id, number, _ in found):
                yield id, payments.get(id, "")


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """One piece stays one, so that the journal's end costs one query."""
    held = next(pieces, b"")
    for piece in pieces:
        lines, _, unfinished = held.rpartition(b"\n")
        yield lines
        held = unfinished + piece
    yield held
