"""A file outside the database that lists every attempt to send, so that a restore loses none of them."""

import os
import re
from collections.abc import Collection, Iterator

from django.db import transaction

from approvals.core import disk_space
from approvals.execution import folder_check, lost_payments, queries
from approvals.execution.models import Dispatch
from audit import alarms, state

AHEAD = "the database has forgotten something that was let out"  # stored alarms are found by this text
_FILE = "sent"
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
    descriptor = os.open(state.path(_FILE), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "wb") as file:
        # The newline comes first, so that a line that a crash cut short spoils no other.
        file.write("".join(f"\n{line.rstrip()}" for line in lines).encode())
        file.flush()
        os.fsync(descriptor)


def is_ahead() -> bool:
    """Whether the journal lists an attempt that the database does not know. If so, it raises an alarm."""
    if ahead := any(missing_from_database(_TAIL_BYTES)):
        alarms.raise_alarm(_FILE, AHEAD)
    return ahead


def missing_from_database(last_bytes: int | None = None) -> Iterator[tuple[str, str]]:
    """The proposal id of each such attempt, with what `lost_payments.describe` said of it, if anything."""
    if not state.path(_FILE).exists():
        return
    with state.path(_FILE).open("rb") as file:
        if last_bytes:
            file.seek(max(file.seek(0, os.SEEK_END) - last_bytes, 0))
        while lines := file.readlines(2**18):
            found = _LINE.findall(b"".join(lines))
            payments = {id.decode(): payment.decode() for id, _, payment in found if payment}
            for id in queries.unknown_attempts((id.decode(), int(number)) for id, number, _ in found):
                yield id, payments.get(id, "")
