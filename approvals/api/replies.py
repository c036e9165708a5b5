"""What an agent is told of its proposal: where it stands, why, and what to do next."""

from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from ninja import Field, Schema

from approvals.identity import authority, directory
from approvals.proposals.models import GATE, Proposal
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

Next = Literal["wait", "revise", "claim", "report", "stop"]


class Result(Schema):
    status: Literal["succeeded", "failed"]
    reference: str | None
    summary: str


class Reply(Schema):
    id: str
    status: Status
    final: bool
    revision: int
    action: str | None
    mode: Literal["execute", "gate"] | None
    summary: str
    fingerprint: str
    assessment: str | None
    expires_at: datetime | None
    review_url: str
    result: Result | None
    reason: str = Field(description="Why it stands so, in words that a model can act on.")
    next: Next


class ClaimReply(Reply):
    parameters: dict[str, Any] = Field(description="What was signed. Act on these, and on nothing else.")
    report_by: datetime


class Listing(Schema):
    proposals: list[Reply]
    before: str | None = Field(description="Send this back for the next page. Null on the last one.")


class Uploaded(Schema):
    id: str
    digest: str


class Fault(Schema):
    field: str
    pointer: str
    detail: str


class Problem(Schema):
    type: str
    title: str
    status: int
    code: str
    detail: str
    field: str | None = None
    errors: list[Fault] = []


_UNKNOWN = "It may or may not have happened. Do not propose it again"
_FROZEN = (
    "Approved, but held back by a freeze. Nothing is sent or can be claimed until administrators lift it."
    " Do not propose it again."
)
_ADVICE: dict[str, tuple[Next, str]] = {
    Status.INFORMATION: ("stop", "Recorded. Information is never approved or carried out."),
    Status.PROPOSAL: ("wait", "Waiting for reviewers to decide. Nothing has been done yet."),
    Status.CHANGES_REQUESTED: ("revise", "A reviewer asked for changes. Send a revision, or withdraw it."),
    Status.UNFUNDED: (
        "wait",
        "Approved, but no budget has room for it yet. It goes ahead when one does. Do not propose it again.",
    ),
    Status.AUTHORIZED: ("wait", "Approved. The console will carry it out."),
    Status.EXECUTING: ("wait", "The console is carrying it out."),
    Status.INDETERMINATE: ("wait", f"{_UNKNOWN}: the console is finding out."),
    Status.SUCCEEDED: ("stop", "It was carried out."),
    Status.FAILED: ("stop", "It was not carried out."),
    Status.DENIED: ("stop", "Policy does not allow this, so nothing was done."),
    Status.REJECTED: ("stop", "A reviewer rejected it."),
    Status.EXPIRED: (
        "stop",
        "It expired before it was carried out. No one rejected it, so you may propose it again.",
    ),
    Status.WITHDRAWN: ("stop", "You withdrew it."),
}
_GATE_ADVICE = _ADVICE | {
    Status.AUTHORIZED: (
        "claim",
        "Approved. Claim it before you act, and use only the parameters that the claim returns.",
    ),
    Status.EXECUTING: ("report", "You have claimed it. Carry it out once, then report whether it succeeded."),
    Status.INDETERMINATE: ("report", f"{_UNKNOWN}: find out, then report the outcome."),
}
# By `Proposal.booked_as_paid`
_CORRECTIONS = {
    True: "It was recorded as failed, but the bank or target has since shown it as done. Do not propose it again.",
    False: "It was recorded as carried out, but the bank rejected it and gave the money back.",
}


def review_url(proposal: Proposal) -> str:
    return settings.ORIGIN + proposal.get_absolute_url()


def reply(proposal: Proposal, version: authority.Version) -> JSON:
    status = proposal.status
    next_step, reason = (_GATE_ADVICE if proposal.mode == GATE else _ADVICE)[status]
    if proposal.booked_as_paid is not None:
        reason = _CORRECTIONS[proposal.booked_as_paid]
    if status == Status.AUTHORIZED and directory.at(version).freeze_on(proposal.proposer):
        reason = _FROZEN
    result = None
    if status in (Status.SUCCEEDED, Status.FAILED):
        result = {
            "status": status,
            "reference": proposal.reference or None,
            "summary": (proposal.cause or reason) if proposal.booked_as_paid is None else reason,
        }
    return {
        "id": proposal.id,
        "status": status,
        "final": proposal.is_final,
        "revision": proposal.revision,
        "action": proposal.action or None,
        "mode": proposal.mode or None,
        "summary": proposal.summary,
        "fingerprint": proposal.fingerprint,
        "assessment": proposal.assessment or None,
        "expires_at": proposal.expires_at and canonical.timestamp(proposal.expires_at),
        "review_url": review_url(proposal),
        "result": result,
        "reason": f"{reason} {proposal.cause}".strip(),
        "next": next_step,
    }
