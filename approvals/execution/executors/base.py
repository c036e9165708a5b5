from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Protocol

CALL_TIME = timedelta(seconds=20)  # an executor answers within this, if only to say that it does not know
CALLS_AT_ONCE = 32  # for each executor, in each worker


@dataclass(frozen=True)
class Order:
    key: str  # the proposal's id
    fingerprint: str
    document: bytes  # the signed bytes
    not_after: datetime


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    PENDING = "pending"  # the target has it, and has not finished
    NOT_RECEIVED = "not_received"  # so far: the request may still be on its way
    UNSENT = "unsent"  # certain not to have reached the target
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    detail: str = ""
    reference: str = ""


class Executor(Protocol):
    @property
    def endpoint(self) -> str:
        """Where orders go. It is recorded with each attempt, so it holds no secret."""

    @property
    def deduplicates_for(self) -> timedelta | None:
        """How long the target is declared to take a repeated key as the same order."""

    def send(self, order: Order) -> Answer: ...

    def look_up(self, order: Order) -> Answer: ...
