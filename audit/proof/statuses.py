"""The status table. The console, its database and anyone checking a record all follow it."""

from enum import StrEnum


class Status(StrEnum):
    INFORMATION = "information"
    PROPOSAL = "proposal"
    CHANGES_REQUESTED = "changes_requested"
    UNFUNDED = "unfunded"
    AUTHORIZED = "authorized"
    EXECUTING = "executing"
    INDETERMINATE = "indeterminate"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DENIED = "denied"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"


INITIAL = frozenset({Status.INFORMATION, Status.PROPOSAL})
ENDINGS = frozenset({Status.DENIED, Status.REJECTED, Status.EXPIRED, Status.WITHDRAWN})

MAY_BECOME: dict[Status, frozenset[Status]] = {
    Status.PROPOSAL: ENDINGS | {Status.PROPOSAL, Status.CHANGES_REQUESTED, Status.UNFUNDED, Status.AUTHORIZED},
    Status.CHANGES_REQUESTED: ENDINGS | {Status.PROPOSAL},
    Status.UNFUNDED: ENDINGS | {Status.AUTHORIZED, Status.PROPOSAL},
    Status.AUTHORIZED: ENDINGS | {Status.EXECUTING, Status.PROPOSAL},
    Status.EXECUTING: frozenset({Status.SUCCEEDED, Status.FAILED, Status.INDETERMINATE}),
    Status.INDETERMINATE: frozenset({Status.SUCCEEDED, Status.FAILED}),
}

FINAL = frozenset(Status) - MAY_BECOME.keys()
# Nothing has been sent, so the proposal can still be revised, rejected or withdrawn, or expire.
UNSENT = frozenset(status for status, following in MAY_BECOME.items() if following >= ENDINGS)


def may_become(status: str, following: str) -> bool:
    return following in MAY_BECOME.get(Status(status), ())
