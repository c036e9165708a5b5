"""Turns a draft into a document, and stores and logs it with the verdict of policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.conf import settings

from approvals.actions import Payment
from approvals.identity import time_zone
from approvals.intake.drafts import Draft
from approvals.intake.models import Revision
from approvals.persona.runs import RunContext
from approvals.policy import assessments, duplicates, tool_check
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
    policy_result: PolicyResult | None  # None for information
    revises: Proposal | None = None
    persona: RunContext = field(default_factory=RunContext)
    offered_by: str = ""  # for a permission that a reviewer offers

    @property
    def revision(self) -> int:
        return self.revises.revision + 1 if self.revises else 1


def create_revision(
    tx: ProposalTransaction, new_revision: NewRevision, *, key: str, request: str = ""
) -> tuple[Revision, ApprovalState | None]:
    """Returns the revision, and its proposal's approval state if it is open for review."""
    claims = {"format": formats.CLAIMS, "salt": canonical.salt(), **new_revision.draft.claims}
    if new_revision.persona.steps:
        claims["steps"] = new_revision.persona.steps
    claims_digest = tx.store(claims)
    fields = _store_document(tx, new_revision, claims_digest)

    policy_result = new_revision.policy_result
    if policy_result:
        proposal = _record_proposal(tx, new_revision, policy_result, fields, claims_digest)
    else:
        proposal = _add_proposal(tx, new_revision, Status.INFORMATION, fields)
        tx.record(kinds.INFORMED, actor=proposal.proposer, subject=proposal.id, fingerprint=proposal.fingerprint)

    revision = Revision(
        key=key,
        request=request,
        proposal=proposal,
        number=proposal.revision,
        fingerprint=proposal.fingerprint,
        summary=proposal.summary,
    )
    tx.add(revision)
    if policy_result and not proposal.is_final:
        return revision, ApprovalState(proposal, policy_result.verdict.requirement, [], tx.directory)
    return revision, None


def _record_proposal(
    tx: ProposalTransaction, new_revision: NewRevision, result: PolicyResult, fields: JSON, claims_digest: str
) -> Proposal:
    """Stores the assessment and logs the submission or revision, and then the denial if there is one."""
    actor, verdict = new_revision.proposer, result.verdict
    assessment = assessments.build(fields["fingerprint"], result.policy, result.facts, verdict, tx.now)
    fields = fields | {"assessment": tx.store(assessment), "allowance": verdict.allowance}
    details = {name: fields[name] for name in ("fingerprint", "assessment", "owner")}
    details["requirement"] = assessment["requirement"]
    if new_revision.revises:
        proposal = new_revision.revises
        tx.move(proposal, kinds.REVISED, actor=actor, fields=fields, **details)
    else:
        proposal = _add_proposal(tx, new_revision, Status.PROPOSAL, fields | {"sampled": verdict.sampled})
        tx.record(kinds.SUBMITTED, actor=actor, subject=proposal.id, **details)
    if new_revision.draft.claims and not new_revision.offered_by:
        tx.record(kinds.EXPLAINED, actor=actor, subject=proposal.id, claims=claims_digest)
    if proposal.compensates:
        tx.record(kinds.COMPENSATED, actor=actor, subject=proposal.compensates, by=proposal.id)
    if verdict.denial:
        tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=verdict.denial)
    elif proposal.due_at >= fields["expires_at"]:
        tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=_TOO_FAR_AHEAD)
    return proposal


def _add_proposal(tx: ProposalTransaction, new_revision: NewRevision, status: Status, fields: JSON) -> Proposal:
    proposal = Proposal(
        id=new_revision.id,
        proposer=new_revision.proposer,
        status=status.value,
        submitted_at=tx.now,
        changed_at=tx.now,
        wanted=[],
        **fields,
    )
    tx.add(proposal)
    return proposal


def _store_document(tx: ProposalTransaction, new_revision: NewRevision, claims_digest: str) -> JSON:
    """Stores the document, and returns what the proposal's row copies from it."""
    now, draft, policy_result = tx.now, new_revision.draft, new_revision.policy_result
    target = policy_result.target | tool_check.target(policy_result.facts) if policy_result else {}
    expires_at = None
    if policy_result:
        expires_at = now + min(draft.lifetime, policy_result.verdict.expires_in or draft.lifetime)
        expires_at = expires_at.replace(microsecond=expires_at.microsecond // 1000 * 1000)
    document = {
        "format": formats.document_format(target),
        "console": settings.LOG_ORIGIN,
        "proposal": new_revision.id,
        "revision": new_revision.revision,
        "proposer": new_revision.proposer,
        "action": draft.action,
        "parameters": draft.parameters,
        "target": policy_result and target,
        "attachments": draft.attachments,
        "claims": claims_digest,
        "expires_at": expires_at and canonical.timestamp(expires_at),
        "salt": canonical.salt(),
    }
    return {
        "owner": new_revision.owner,
        "offered_by": new_revision.offered_by,
        "revision": new_revision.revision,
        "fingerprint": tx.store(document),
        "action": draft.action or "",
        "summary": draft.summary,
        **payment_fields(draft.payment, new_revision.proposer),
        "expires_at": expires_at,
        "run": new_revision.persona.run,
        "profile": new_revision.persona.profile,
        "revised_at": now,
        "due_at": max(now, draft.due_at(time_zone.at(tx.version)) or now),
        "compensates": draft.claims.get("compensates", ""),
        **{name: target.get(name) or "" for name in formats.TARGET_KEYS_V1},
    }


def payment_fields(payment: Payment | None, proposer: str) -> JSON:
    """What a proposal's row copies from its payment."""
    return {
        "amount": payment.amount if payment else None,
        "currency": payment.currency if payment else "",
        "iban": payment.account if payment else "",
        "twin_key": duplicates.duplicate_key(payment) if payment and proposer != DRILL else "",
        "invoice_key": duplicates.invoice_key(payment) if payment and proposer != DRILL else "",
    }
