"""Long polls. A view never waits: it marks its response, and the ASGI application holds the request."""

from dataclasses import dataclass
from typing import Literal

from django.http import HttpResponse

from audit.proof.statuses import FINAL, Status

Until = Literal["decided", "final"]
MAX_SECONDS = 60

AWAITED: dict[Until, frozenset[Status]] = {
    "decided": frozenset(Status) - {Status.PROPOSAL, Status.UNFUNDED},
    "final": FINAL | {Status.INDETERMINATE},
}


@dataclass(frozen=True)
class Wait:
    subject: str  # a proposal, or an agent for all of its proposals
    awaited: frozenset[str]
    seconds: float


def mark(response: HttpResponse, wait: Wait) -> None:
    response.__dict__["wait"] = wait


def marked(response: object) -> Wait | None:
    return getattr(response, "wait", None)
