"""How a draft policy would have treated past proposals, on the facts that were recorded then."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched

from approvals.core import exceptions
from approvals.identity import time_zone
from approvals.policy import allowances, clock, duplicate_check, parameter_sources, targets, wording
from approvals.policy.rules import Policy
from approvals.policy.shell import facts as shell
from approvals.proposals.models import CONSOLE, Proposal
from audit.content import Contents
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON

_BATCH_SIZE = 50


@dataclass(frozen=True)
class Treatment:
    outcome: str
    warning_rules: frozenset[str] = frozenset()
    warning_titles: tuple[str, ...] = field(default=(), compare=False)  # a new title changes nothing
    other_target: str = ""

    def __str__(self) -> str:
        words = [self.outcome]
        if self.warning_titles:
            words.append("with a warning under " + " and ".join(f"“{title}”" for title in self.warning_titles))
        if self.other_target:
            words.append(f"with {self.other_target}")
        return ", ".join(words)


@dataclass(frozen=True)
class Comparison:
    proposal: Proposal
    was: Treatment
    would: Treatment

    @property
    def differs(self) -> bool:
        return self.was != self.would


def compare(before: Policy, draft: Policy, count: int) -> Iterator[Comparison]:
    """Runs both policies on the newest `count` proposals, so that only what the draft changes is a difference.

    No source is asked: a fact that was not recorded is not evaluable.
    """
    submitted = Entry.objects.filter(kind=kinds.SUBMITTED.name).order_by("-id").values_list("subject", flat=True)
    ids = submitted[:count].iterator()
    for batch in batched(ids, _BATCH_SIZE, strict=False):
        proposals = Proposal.objects.filter(id__in=batch).exclude(executor=CONSOLE).order_by("-submitted_at")
        contents = Contents()
        contents.fetch(digest for proposal in proposals for digest in (proposal.fingerprint, proposal.assessment))
        for proposal in proposals:
            if {proposal.fingerprint, proposal.assessment} <= contents.found.keys():
                document = contents.json(proposal.fingerprint, of=proposal.id)
                assessment = contents.json(proposal.assessment, of=proposal.id)
                was, would = (_reassess(each, proposal, document, assessment, contents) for each in (before, draft))
                yield Comparison(proposal, was, would)


def _reassess(draft: Policy, proposal: Proposal, document: JSON, assessment: JSON, contents: Contents) -> Treatment:
    if not (action := draft.actions.get(document["action"])):
        return Treatment("refused: no such action")
    try:
        action.normalise(document["parameters"])
        target = draft.document_target(action.name, document["parameters"], proposal.id)
    except exceptions.InvalidInput:
        return Treatment("refused: outside the schema")
    day, revised = time_zone.day_of(proposal.revised_at, time_zone.current()), proposal.revision > 1
    best_case = allowances.best_case_facts(draft.allowances[action.name], proposal.amount, day, revised=revised)
    best_case[duplicate_check.FACT] = duplicate_check.NONE  # for an action that the draft makes a payment
    best_case |= clock.values_at(proposal.revised_at.astimezone(time_zone.current()))
    facts = {name: {"value": value} for name, value in best_case.items()} | assessment["facts"]
    facts |= shell.of_proposal(draft, action.name, document["parameters"])
    if draft.origins_for(action.name):
        facts[parameter_sources.FACT] = {"value": contents.json(document["claims"], of=proposal.id).get("sources", {})}
    verdict = draft.evaluate(action.name, document["parameters"], facts)
    warnings = [check for check in verdict.checks if check["effect"] == "warn" and not verdict.denial]
    return Treatment(
        wording.describe_verdict(verdict),
        frozenset(check["rule"] for check in warnings),
        tuple(check["title"] for check in warnings),
        targets.describe_change(document["target"], target),
    )
