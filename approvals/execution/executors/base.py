"""The shape of an executor: a module with a class `Settings`, and a function `build(settings) -> Executor`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from approvals.policy.schema import Duration, Section
from audit.proof.canonical import JSON

OUT_OF_TIME = "The order's time ran out before it could be sent."


class Settings(Section):
    """What every executor's entry in executors.yaml may say."""

    type: str = "http"
    timeout: Duration = Field(timedelta(seconds=20), le=timedelta(minutes=3))
    calls_at_once: int = Field(32, ge=1, le=256)


@dataclass(frozen=True)
class Order:
    key: str  # the proposal's id
    fingerprint: str
    not_after: datetime
    document: bytes = b""  # the signed bytes; a look-up has none
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # by digest
    request: JSON = field(default_factory=dict)  # the HTTP request in the document, if it has one
    reference: str = ""  # for a look-up: what the target has called the order, if it has


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    RETURNED = "returned"  # its money went out, and has come back
    PENDING = "pending"  # the target has it, and has not finished
    NOT_RECEIVED = "not_received"  # so far: the request may still be on its way
    UNSENT = "unsent"  # certain not to have reached the target
    REFUSED = "refused"  # the target turned this attempt away, which says nothing of any other
    UNCLEAR = "unclear"  # the target told of the order, in terms that people must read
    NO_NEWS = "no_news"  # a look-up reached the target and learnt nothing, as from a 404
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    detail: str = ""
    reference: str = ""
    reply: bytes = field(default=b"", repr=False)  # an MCP server's, which is stored for the caller


class Executor:
    """Called from many threads. An exception counts as an unknown outcome."""

    endpoint: str  # where orders go; it is recorded with each attempt, so it holds no secret
    deduplicates_for: timedelta | None = None  # how long the target takes a repeated key as the same order
    takes_attachments = False
    sends_requests = False  # it carries out the documents that hold a request, and no others
    can_look_up = False
    is_gateway = False  # it sends a call only while its caller waits, and never tries one again

    def __init__(self, settings: Settings) -> None:
        self.calls_at_once = settings.calls_at_once
        self.timeout = settings.timeout

    @property
    def lease(self) -> timedelta:
        """After this long without an answer, the worker that made the call is presumed dead."""
        return self.timeout * 1.5

    def send(self, order: Order) -> Answer:
        raise NotImplementedError

    def can_ask_about(self, order: Order) -> bool:
        """Whether `look_up` may be called with this order."""
        return self.can_look_up

    def look_up(self, order: Order) -> Answer:
        raise NotImplementedError
