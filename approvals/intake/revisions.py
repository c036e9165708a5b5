"""Turns a draft into a document, and puts it on the record with what policy made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings

from approvals.intake.drafts import Draft
from approvals.intake.models import Revision
from approvals.persona.runs import RunContext
from approvals.policy import assessments, duplicates
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import DRILL, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review.approval_state import ApprovalState
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_TOO_FAR_AHEAD = "Policy has it expire before its execution date. Propose it nearer to that day."


@dataclass(frozen=True)
class PolicyResult:
    policy: str  # its digest
    facts: Mapping[str, JSON]
    verdict: Verdict
    target: JSON


@dataclass(frozen=True)
class NewRevision:
    id: str
    proposer: str
    owner: str
    draft: Draft
    judgement: PolicyResult | None  # None for information
    revises: Proposal | None = None
    persona: RunContext = field(default_factory=RunContext)

    @property
    def revision(self) -> int:
        return self.revises.revision + 1 if self.revises else 1


def create_revision(
    tx: ProposalTransaction, filing: NewRevision, *, key: str, request: str = ""
) -> tuple[Revision, ApprovalState | None]:
    """The revision, and its proposal's standing if it is open for review."""
    now, judgement = tx.now, filing.judgement
    steps = {"steps": filing.persona.steps} if filing.persona.steps else {}
    claims = tx.store({"format": formats.CLAIMS, "salt": canonical.salt(), **filing.draft.claims, **steps})
    fields = _document(tx, filing, claims, now)
    new: JSON = {"id": filing.id, "proposer": filing.proposer, "submitted_at": now, "changed_at": now, "wanted": []}
    about: JSON = {"actor": filing.proposer, "subject": filing.id}

    if not judgement:
        tx.add(proposal := Proposal(status=Status.INFORMATION.value, **new, **fields))
        tx.record(kinds.INFORMED, **about, fingerprint=proposal.fingerprint)
    else:
        verdict = judgement.verdict
        assessment = assessments.build(fields["fingerprint"], judgement.policy, judgement.facts, verdict, now)
        fields |= {"assessment": tx.store(assessment), "allowance": verdict.allowance}
        assessed = {name: fields[name] for name in ("fingerprint", "assessment", "owner")}
        assessed["requirement"] = assessment["requirement"]
        if filing.revises:
            tx.move(proposal := filing.revises, kinds.REVISED, actor=filing.proposer, fields=fields, **assessed)
        else:
            tx.add(proposal := Proposal(status=Status.PROPOSAL.value, sampled=verdict.sampled, **new, **fields))
            tx.record(kinds.SUBMITTED, **about, **assessed)
        if filing.draft.claims:
            tx.record(kinds.EXPLAINED, **about, claims=claims)
        if proposal.compensates:
            tx.record(kinds.COMPENSATED, actor=filing.proposer, subject=proposal.compensates, by=proposal.id)
        if cause := verdict.denial or _TOO_FAR_AHEAD * (proposal.due_at >= fields["expires_at"]):
            tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=cause)

    revision = Revision(
        key=key,
        request=request,
        proposal=proposal,
        number=proposal.revision,
        fingerprint=proposal.fingerprint,
        summary=proposal.summary,
    )
    tx.add(revision)
    if judgement and not proposal.is_final:
        return revision, ApprovalState(proposal, judgement.verdict.requirement, [], tx.directory)
    return revision, None


def _document(tx: ProposalTransaction, filing: NewRevision, claims: str, now: datetime) -> JSON:
    """Stores the document, and returns what the proposal's row copies from it."""
    draft, judgement = filing.draft, filing.judgement
    expires_at = None
    if judgement:
        expires_at = now + min(draft.lifetime, judgement.verdict.expires_in or draft.lifetime)
        expires_at = expires_at.replace(microsecond=expires_at.microsecond // 1000 * 1000)
    document = {
        "format": formats.DOCUMENT,
        "console": settings.LOG_ORIGIN,
        "proposal": filing.id,
        "revision": filing.revision,
        "proposer": filing.proposer,
        "action": draft.action,
        "parameters": draft.parameters,
        "target": judgement and judgement.target,
        "attachments": draft.attachments,
        "claims": claims,
        "expires_at": expires_at and canonical.timestamp(expires_at),
        "salt": canonical.salt(),
    }
    payment = draft.payment
    return {
        "owner": filing.owner,
        "revision": filing.revision,
        "fingerprint": tx.store(document),
        "action": draft.action or "",
        "summary": draft.summary,
        "amount": payment.amount if payment else None,
        "currency": payment.currency if payment else "",
        "iban": payment.account if payment else "",
        "twin_key": duplicates.duplicate_key(payment) if payment and filing.proposer != DRILL else "",
        "expires_at": expires_at,
        "run": filing.persona.run,
        "profile": filing.persona.profile,
        "revised_at": now,
        "due_at": max(now, draft.due_at or now),
        "compensates": draft.claims.get("compensates", ""),
        **{name: value or "" for name, value in (judgement.target if judgement else {}).items()},
    }
