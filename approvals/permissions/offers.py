"""A reviewer offers a permission, drawn from the proposal before them. It is signed like one that was asked for."""

from datetime import timedelta
from typing import NamedTuple

from approvals import actions
from approvals.actions import permission
from approvals.core import exceptions
from approvals.identity import authority
from approvals.intake import revisions
from approvals.intake.drafts import Draft
from approvals.permissions import suggestions
from approvals.persona.runs import RunContext
from approvals.policy import drift, fact_sources, store
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.policy.rules import Policy
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from approvals.review.approval_state import Choice
from audit import keys
from audit.content import Contents
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement

LIFETIME = timedelta(days=1)  # of an offer that lacks a signature


class Suggestion(NamedTuple):
    terms: JSON
    requirement: Requirement  # as far as it is known without facts

    @property
    def digest(self) -> str:
        """A page sends it back, so that what is offered is what the page said."""
        return canonical.digest(canonical.dumps(self.terms))


def suggest(policy: Policy, proposal: Proposal, contents: Contents) -> Suggestion | None:
    """None where policy admits no permission, or where one would not cover a proposal like this."""
    if not (longest := policy.longest_permission(proposal.action)):
        return None
    document, assessment = (contents.json(each, of=proposal.id) for each in (proposal.fingerprint, proposal.assessment))
    checks = [check for check in assessment["checks"] if check["rule"] != drift.RULE]  # approving ends that warning
    requirement = Requirement.from_json(assessment["requirement"])
    if document["attachments"] or requirement.confirmed_by_browser or policy.bars_permission(proposal.action, checks):
        return None
    try:
        payment = actions.payment_of(document)
        terms = suggestions.terms_for(policy.actions[proposal.action], document["parameters"], payment, longest)
        terms = policy.actions[permission.NAME].normalise(terms)
    except exceptions.InvalidInput:  # as where a value is too long to be listed
        return None
    if not suggestions.is_brief(terms):
        return None
    verdict, _ = policy.dry_run(permission.NAME, terms)
    would_cover = not verdict.denial and verdict.requirement.implies(requirement)
    return Suggestion(terms, verdict.requirement) if would_cover else None


def offer(id: str, *, fingerprint: str, shown: str, actor: str) -> Proposal | None:
    """Proposes what `suggest` gave, whose digest is `shown`. Asking twice gives the same proposal.

    None for a drill, which has to look like any other proposal until it is signed.
    """
    readings, key = _readings(access.read(id)), keys.stable_id("offer", fingerprint, shown)[:32]
    with ProposalTransaction() as tx:
        source, policy = tx.lock([id, key])[id], store.in_force(tx.version)
        person = tx.directory.person(actor)
        state = approval_state.load([source], tx.directory, tx.contents)[id]
        if refusal := state.refusal_for(person, Choice.APPROVE, tx.now):
            raise refusal
        suggestion = suggest(policy, source, tx.contents)
        if not suggestion or (source.fingerprint, suggestion.digest) != (fingerprint, shown):
            raise exceptions.Conflict("stale", "This proposal or the policy has changed. Read it again.", subject=id)
        if source.is_drill:
            return None
        # Looked for again, as another tab may have made it while this waited for the lock.
        request = tx.lock([key]).get(key) or _create(tx, key, source, suggestion.terms, readings, actor=actor)
        tx.flush()
        state = approval_state.load([request], tx.directory, tx.contents)[key]
        refusal = state.refusal_for(person, Choice.APPROVE, tx.now)
        if refusal or tx.contents.json(request.fingerprint, of=key)["parameters"] != suggestion.terms:
            why = refusal.detail if refusal else "The agent has revised the permission that was offered."
            raise exceptions.Conflict("cannot_offer", f"You cannot sign this permission. {why}", subject=id)
        return request


def _readings(source: Proposal) -> fact_sources.Readings:
    """Asked before any lock is taken."""
    policy = store.in_force(authority.version())
    if policy.sources_for(permission.NAME) and (suggestion := suggest(policy, source, Contents())):
        return fact_sources.fetch(policy, [(permission.NAME, suggestion.terms)])[0]
    return {}


def _create(
    tx: ProposalTransaction, id: str, source: Proposal, terms: JSON, readings: fact_sources.Readings, *, actor: str
) -> Proposal:
    policy, agent = store.in_force(tx.version), tx.directory.agent(source.proposer)
    document = tx.contents.json(source.fingerprint, of=source.id)
    claims = tx.contents.json(document["claims"], of=source.id)
    persona = RunContext(profile=source.profile, used=(source.profile,))
    given = PolicyInput(id, agent.id, permission.NAME, terms, None, False, readings, persona=persona)
    facts = FactLoader(tx, policy, [given]).of(given)
    verdict, target = policy.evaluate(permission.NAME, terms, facts), policy.document_target(permission.NAME, terms, id)
    summary = actions.summary_line(policy.actions[permission.NAME].summary(terms))
    profile: JSON = {name: claims[name] for name in ("profile", "run") if name in claims}
    draft = Draft(permission.NAME, terms, summary, profile, attachments=[], lifetime=LIFETIME)
    result = revisions.PolicyResult(policy.digest, facts, verdict, target)
    new = revisions.NewRevision(id, agent.id, agent.owner_id, draft, result, persona=persona, offered_by=actor)
    revision, opened = revisions.create_revision(tx, new, key=id)
    tx.record(kinds.OFFERED, actor=actor, subject=id, drawn_from=source.id)
    authorize.advance(tx, [opened] if opened else [])
    return revision.proposal
