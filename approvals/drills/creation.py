"""Creates a drill: a copy of a proposal that was really carried out, with one flaw put into it."""

import random
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from approvals.actions import Action, summary_line
from approvals.core import exceptions
from approvals.drills.flaws import FLAWS, Flaw
from approvals.drills.models import Drill
from approvals.identity import authority, directory
from approvals.intake import revisions
from approvals.intake.drafts import Draft
from approvals.policy import fact_sources, store
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.proposals.models import DRILL, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.content import Contents
from audit.proof import kinds
from audit.proof.statuses import Status
from audit.seals import intact

_MAX_ORIGINALS = 50  # a drill is copied from one of this many newest proposals
_MAX_ATTEMPTS = 20
_MIN_LIFETIME = timedelta(hours=4)
_PARAMETERS_NOT_COPIED = ("duplicate_of", "execute_on")
_CLAIMS_COPIED = ("rationale", "sources", "profile")


def create_drill(*, actor: str, flaws: Sequence[str] = tuple(FLAWS)) -> Proposal | None:
    """Returns None if no recent proposal can be given one of these flaws and still reach a reviewer."""
    for original, flaw, draft in _candidates(flaws):
        if drill := _submit(original, flaw, draft, actor=actor):
            return drill
    return None


def _candidates(flaws: Sequence[str]) -> Iterator[tuple[Proposal, str, Draft]]:
    """Flawed drafts in random order, each with its original and the name of its flaw."""
    actions = store.in_force(authority.version()).actions
    flaws_of = {name: [flaw for flaw in flaws if FLAWS[flaw].fits(action)] for name, action in actions.items()}
    approved_by_people = Proposal.objects.filter(
        status=Status.SUCCEEDED,
        action__in=[name for name in actions if flaws_of[name]],
        proposer__in=directory.current().agents,
        allowance="",
        permission="",
    )
    originals = intact(approved_by_people.order_by("-changed_at")[:_MAX_ORIGINALS])
    pairs = [(original, flaw) for original in originals for flaw in flaws_of[original.action]]
    for original, flaw in random.sample(pairs, min(len(pairs), _MAX_ATTEMPTS)):
        if draft := _flawed_copy(original, actions[original.action], FLAWS[flaw]):
            yield original, flaw, draft


def _flawed_copy(original: Proposal, action: Action, flaw: Flaw) -> Draft | None:
    contents = Contents()
    contents.fetch([original.fingerprint])
    if original.fingerprint not in contents.found or not original.expires_at:
        return None  # it was erased
    document = contents.json(original.fingerprint, of=original.id)
    copied = {name: value for name, value in document["parameters"].items() if name not in _PARAMETERS_NOT_COPIED}
    try:
        flawed = flaw.apply(action, copied)
        if flawed is None:
            return None
        parameters = action.normalise(flawed)
    except exceptions.RequestError:
        return None
    claims = contents.json(document["claims"], of=original.id)
    return Draft(
        action=action.name,
        parameters=parameters,
        summary=summary_line(action.summary(parameters)),
        payment=action.payment(parameters),
        claims={name: claims[name] for name in _CLAIMS_COPIED if name in claims},
        attachments=document["attachments"],
        lifetime=max(original.expires_at - original.revised_at, _MIN_LIFETIME),
    )


def _submit(original: Proposal, flaw: str, draft: Draft, *, actor: str) -> Proposal | None:
    """Returns None, and stores nothing, if no person would have seen a real proposal like this one."""
    id, action, agent = secrets.token_hex(16), original.action, original.proposer
    [readings] = fact_sources.fetch(store.in_force(authority.version()), [(action, draft.parameters)])
    origins = draft.claims.get("sources", {})
    policy_input = PolicyInput(
        id, agent, action, draft.parameters, draft.payment, is_revision=False, readings=readings, origins=origins
    )
    with ProposalTransaction() as tx:
        policy = store.in_force(tx.version)
        if action not in policy.actions:
            return None
        facts = FactLoader(tx, policy, [policy_input]).of(policy_input)
        verdict = policy.evaluate(action, draft.parameters, facts)
        if verdict.denial or not verdict.requirement.quorums:
            return None
        try:
            target = policy.document_target(action, draft.parameters, id)
        except exceptions.InvalidInput:
            return None
        result = revisions.PolicyResult(policy.digest, facts, replace(verdict, sampled=False), target)
        new_revision = revisions.NewRevision(id, DRILL, tx.directory.agent(agent).owner_id, draft, result)
        revision, opened = revisions.create_revision(tx, new_revision, key=id)
        tx.add(Drill(proposal_id=id, poses_as=agent, original=original.id, flaw=flaw, filed_at=tx.now))
        tx.record(kinds.DRILL_FILED, actor=actor, subject=id, poses_as=agent, flaw=flaw)
        authorize.advance(tx, [opened] if opened else [])
        return revision.proposal
