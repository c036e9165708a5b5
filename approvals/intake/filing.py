"""Turns a draft into a document, has policy assess it, and puts it on the record."""

from django.conf import settings

from approvals.identity.models import Agent
from approvals.intake.drafts import Draft
from approvals.policy import assessments
from approvals.policy.facts import Facts
from approvals.policy.rules import Policy
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from approvals.review.standing import Standing
from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status


def file(
    change: Change,
    policy: Policy,
    facts: Facts,
    draft: Draft,
    *,
    actor: Agent,
    id: str,
    revises: Proposal | None,
) -> tuple[Proposal, Standing | None]:
    """The proposal, and its standing if it is open for review."""
    now, case = change.now, draft.case
    revision = revises.revision + 1 if revises else 1
    if revises:
        change.edit(revises, amount=None)  # what is being replaced counts towards no total
    known = facts.of(case) if case else {}
    verdict = policy.evaluate(case.action, case.parameters, known) if case else None
    target = policy.target_of(case.action) if case else None
    expires_at = None
    if verdict:
        expires_at = now + min(draft.lifetime, verdict.expires_in or draft.lifetime)
        expires_at = expires_at.replace(microsecond=expires_at.microsecond // 1000 * 1000)

    claims = change.keep({"format": formats.CLAIMS, "salt": canonical.salt(), **draft.claims})
    fingerprint = change.keep(
        {
            "format": formats.DOCUMENT,
            "console": settings.LOG_ORIGIN,
            "proposal": id,
            "revision": revision,
            "proposer": actor.id,
            "action": draft.action,
            "parameters": draft.parameters,
            "target": target,
            "attachments": draft.attachments,
            "claims": claims,
            "expires_at": expires_at and canonical.timestamp(expires_at),
            "salt": canonical.salt(),
        }
    )
    fields: JSON = {
        "owner": actor.owner_id,
        "revision": revision,
        "fingerprint": fingerprint,
        "action": draft.action or "",
        "summary": draft.gist.summary,
        "amount": draft.gist.amount,
        "currency": draft.gist.currency,
        "iban": draft.gist.iban,
        "expires_at": expires_at,
        "revised_at": now,
        **{key: value or "" for key, value in (target or {}).items()},
    }
    new: JSON = {"id": id, "proposer": actor.id, "submitted_at": now, "changed_at": now, "wanted": []}
    if not verdict:
        proposal = Proposal(status=Status.INFORMATION.value, **new, **fields)
        change.add(proposal)
        change.record(kinds.INFORMED, actor=actor.id, subject=id, fingerprint=fingerprint)
        return proposal, None

    fields["assessment"] = change.keep(assessments.build(fingerprint, policy, known, verdict, now))
    assessed: JSON = {key: fields[key] for key in ("fingerprint", "assessment", "owner")}
    assessed["requirement"] = verdict.requirement.to_json()
    if revises:
        proposal = revises
        change.move(proposal, kinds.REVISED, actor=actor.id, fields=fields, **assessed)
    else:
        proposal = Proposal(status=Status.PROPOSAL.value, **new, **fields)
        change.add(proposal)
        change.record(kinds.SUBMITTED, actor=actor.id, subject=id, **assessed)
    if draft.claims:
        change.record(kinds.EXPLAINED, actor=actor.id, subject=id, claims=claims)
    if verdict.denial:
        change.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=verdict.denial)
        return proposal, None
    return proposal, Standing(proposal, verdict.requirement, [], change.roster)
