"""What the console answers."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, NoReturn, Self

JSON = dict[str, Any]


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


@dataclass(frozen=True)
class Proposal:
    id: str
    status: Status
    final: bool
    revision: int
    summary: str
    fingerprint: str
    review_url: str
    reason: str  # in words that a model can act on
    next: Literal["wait", "revise", "claim", "report", "stop"]
    reference: str | None  # what the target calls it, once the outcome is known
    reply: JSON = field(repr=False, hash=False)  # all that the console said

    @classmethod
    def of(cls, reply: JSON) -> Self:
        names = ("id", "final", "revision", "summary", "fingerprint", "review_url", "reason", "next")
        reference = (reply["result"] or {}).get("reference")
        return cls(status=Status(reply["status"]), reference=reference, reply=reply, **{n: reply[n] for n in names})

    @property
    def undecided(self) -> bool:
        return self.status in (Status.PROPOSAL, Status.UNFUNDED)

    def __bool__(self) -> NoReturn:
        raise TypeError("A proposal is neither true nor false, as a rejected one would count as true. Read its status.")


@dataclass(frozen=True)
class Claim:
    """Leave to act once, on `parameters`."""

    proposal: Proposal
    parameters: JSON
    report_by: datetime


@dataclass(frozen=True)
class Page:
    proposals: list[Proposal]
    before: str | None  # asks for the next page; None on the last


@dataclass(frozen=True)
class Change:
    cursor: str
    id: str
    status: Status  # what the proposal became
    revision: int
    at: datetime


@dataclass(frozen=True)
class Changes:
    changes: list[Change]
    proposals: dict[str, Proposal]  # those that changed, as they stand now
    cursor: str
