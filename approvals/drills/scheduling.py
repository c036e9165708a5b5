"""Makes drills from proposals that were really carried out, and files them at times that no one can foresee."""

import random
import secrets
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.actions import summary_line
from approvals.core import exceptions
from approvals.drills.flaws import FLAWS
from approvals.drills.models import Drill, Schedule
from approvals.identity import authority, directory
from approvals.intake import revisions
from approvals.intake.drafts import Draft
from approvals.policy import fact_sources, store
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.proposals.models import DRILL, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.content import Contents
from audit.log import Transaction
from audit.proof import kinds
from audit.proof.statuses import Status
from audit.seals import intact

_MODELS = 50  # the newest proposals that a drill may be made from
_TRIES = 20
_OF_THE_ORIGINAL = ("duplicate_of", "execute_on", "compensates")
_SHORTEST_LIFE = timedelta(hours=4)


def schedule(tx: Transaction, a_month: int, *, actor: str) -> None:
    if a_month:
        Schedule(a_month=a_month, next_at=_next(tx.now, a_month)).save()
    else:
        Schedule.objects.all().delete()
    tx.record(kinds.DRILLS_SET, actor=actor, subject="drills", a_month=a_month)


def _next(now: datetime, a_month: int) -> datetime:
    """With these gaps, the time since the last drill says nothing about the next."""
    return now + timedelta(days=30) * random.expovariate(a_month)


def create_due() -> None:
    now = timezone.now()
    due = Schedule.objects.filter(next_at__lte=now).first()
    if due and Schedule.objects.filter(next_at=due.next_at).update(next_at=_next(now, due.a_month)):
        create_drill(actor=kinds.CONSOLE)


def create_now(*, actor: str) -> Proposal:
    if not Schedule.objects.exists():
        raise exceptions.Conflict("drills_off", "Drills are off. Switch them on first.")
    if not (proposal := create_drill(actor=actor)):
        detail = "A drill is made from a payment or tool call that people approved, and none lends itself to one yet."
        raise exceptions.Conflict("nothing_to_copy", detail)
    return proposal


def create_drill(*, actor: str, flaws: tuple[str, ...] = tuple(FLAWS)) -> Proposal | None:
    for model, flaw, draft in _candidates(flaws):
        id = secrets.token_hex(16)
        [readings] = fact_sources.fetch(store.in_force(authority.version()), [(model.action, draft.parameters)])
        origins = draft.claims.get("sources", {})
        case = PolicyInput(
            id, model.proposer, model.action, draft.parameters, draft.payment, False, readings, origins=origins
        )
        with ProposalTransaction() as tx:
            policy = store.in_force(tx.version)
            if case.action not in policy.actions:
                continue
            facts = FactLoader(tx, policy, [case]).of(case)
            verdict = policy.evaluate(case.action, case.parameters, facts)
            if verdict.denial or not verdict.requirement.quorums:
                continue  # no person would have seen the real thing
            judgement = revisions.PolicyResult(
                policy.digest, facts, replace(verdict, sampled=False), policy.target_of(case.action)
            )
            owner = tx.directory.agent(model.proposer).owner_id
            revision, opened = revisions.create_revision(
                tx, revisions.NewRevision(id, DRILL, owner, draft, judgement), key=id
            )
            tx.add(Drill(proposal_id=id, poses_as=model.proposer, original=model.id, flaw=flaw, filed_at=tx.now))
            tx.record(kinds.DRILL_FILED, actor=actor, subject=id, poses_as=model.proposer, flaw=flaw)
            authorize.advance(tx, [opened] if opened else [])
            return revision.proposal
    return None


def _candidates(flaws: tuple[str, ...]) -> Iterator[tuple[Proposal, str, Draft]]:
    policy, agents, contents = store.in_force(authority.version()), directory.current().agents, Contents()
    actions = [name for name, action in policy.actions.items() if any(FLAWS[flaw].fits(action) for flaw in flaws)]
    done = Proposal.objects.filter(status=Status.SUCCEEDED, action__in=actions, proposer__in=agents, allowance="")
    models = intact(done.order_by("-changed_at")[:_MODELS])
    pairs = [(model, flaw) for model in models for flaw in flaws if FLAWS[flaw].fits(policy.actions[model.action])]
    for model, flaw in random.sample(pairs, min(len(pairs), _TRIES)):
        contents.fetch([model.fingerprint])
        if model.fingerprint not in contents.found or not model.expires_at:
            continue  # erased
        document, action = contents.json(model.fingerprint, of=model.id), policy.actions[model.action]
        original = {name: value for name, value in document["parameters"].items() if name not in _OF_THE_ORIGINAL}
        try:
            flawed = FLAWS[flaw].apply(action, original)
            parameters = action.normalise(flawed) if flawed else None
        except exceptions.RequestError:
            continue
        if parameters:
            claims = contents.json(document["claims"], of=model.id)
            claims = {name: claims[name] for name in ("rationale", "sources", "profile") if name in claims}
            life = max(model.expires_at - model.revised_at, _SHORTEST_LIFE)
            summary, payment = summary_line(action.summary(parameters)), action.payment(parameters)
            draft = Draft(model.action, parameters, summary, claims, document["attachments"], life, payment=payment)
            yield model, flaw, draft


def close_answered() -> None:
    """No agent will revise a drill, so one that was sent back for changes is over."""
    with ProposalTransaction() as tx:
        sent_back = f"status = 'changes_requested' AND proposer = '{DRILL}'"
        for proposal in tx.take(sent_back, order="id", limit=100):
            tx.move(proposal, kinds.WITHDRAWN, actor=DRILL)
