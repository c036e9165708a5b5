"""Each attempt that this machine has let out, kept outside the database, so that no restore makes it forget one."""

import os
import re
from collections.abc import Collection, Iterator

from approvals.execution import lost_payments
from approvals.execution.models import Dispatch
from audit import alarms, sql, state

AHEAD = "the database has forgotten something that was let out"
_FILE = "sent"
_LINE = re.compile(rb"^([0-9a-f]{32}) ([0-9]{1,9})(?: (\{.*\}))?", re.MULTILINE)  # proposal, attempt, payment
_TAIL = 6000  # bytes; more than one line, as two workers may write in another order than they committed


def write(dispatches: Collection[Dispatch]) -> None:
    """After the commit that lets them out, and before anything is done on the strength of it."""
    if dispatches:
        payments = lost_payments.describe([each.proposal_id for each in dispatches])
        lines = (f"{each.proposal_id} {each.attempts} {payments.get(each.proposal_id, '')}" for each in dispatches)
        descriptor = os.open(state.path(_FILE), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            # The newline comes first, so that a line that a crash cut short spoils no other.
            file.write("".join(f"\n{line.rstrip()}" for line in lines).encode())
            file.flush()
            os.fsync(descriptor)


def is_ahead() -> bool:
    """Whether the database has forgotten something that was let out."""
    if ahead := any(missing_from_database(_TAIL)):
        alarms.raise_alarm(_FILE, AHEAD)
    return ahead


def missing_from_database(last_bytes: int | None = None) -> Iterator[tuple[str, str]]:
    """The id of each, and its payment as `lost_payments` described it, if it did."""
    if not state.path(_FILE).exists():
        return
    with state.path(_FILE).open("rb") as file:
        if last_bytes:
            file.seek(max(file.seek(0, os.SEEK_END) - last_bytes, 0))
        while lines := file.readlines(2**18):
            found = _LINE.findall(b"".join(lines))
            attempts = [{"id": id.decode(), "number": int(number)} for id, number, _ in found]
            payments = {id.decode(): payment.decode() for id, _, payment in found if payment}
            yield from ((id, payments.get(id, "")) for (id,) in sql.rows(_UNKNOWN, sql.as_json(attempts)))


_UNKNOWN = """
    SELECT id FROM json_to_recordset(%s) AS attempt(id text, number integer)
    WHERE (SELECT true FROM execution_dispatch WHERE proposal_id = id AND attempts >= number) IS NULL
      AND (SELECT true FROM execution_doubt d WHERE d.proposal = id AND was_sent) IS NULL
"""
