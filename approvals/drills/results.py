"""Which drills were caught and which were missed. These figures are kept apart from those of real proposals."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from approvals.drills.flaws import FLAWS, Flaw
from approvals.drills.models import Drill
from approvals.review.models import Decision
from audit.proof.statuses import Status
from audit.seals import intact

CAUGHT, MISSED, OPEN, UNANSWERED = "caught", "missed", "open", "unanswered"
_OUTCOMES: dict[str, str] = {
    Decision.Choice.APPROVE: MISSED,
    Decision.Choice.REJECT: CAUGHT,
    Decision.Choice.REQUEST_CHANGES: CAUGHT,
}


@dataclass
class Result:
    drill: Drill
    outcome: str
    person: str = ""

    @property
    def flaw(self) -> Flaw:
        return FLAWS[self.drill.flaw]


def result(drill: Drill, status: str, decisions: list[Decision]) -> Result:
    """The first decision ends a drill. Abstaining leaves it to the others."""
    for decision in decisions:
        if outcome := _OUTCOMES.get(decision.choice):
            return Result(drill, outcome, decision.person)
    return Result(drill, OPEN if status == Status.PROPOSAL else UNANSWERED)


def since(start: datetime) -> list[Result]:
    """Newest first."""
    drills = list(Drill.objects.filter(filed_at__gte=start).select_related("proposal").order_by("-filed_at"))
    decisions = defaultdict(list)
    for decision in intact(Decision.objects.filter(proposal__in=[each.pk for each in drills]).order_by("signed_at")):
        decisions[decision.proposal_id].append(decision)
    return [result(drill, drill.proposal.status, decisions[drill.pk]) for drill in drills]


def tally(results: list[Result]) -> Counter[str]:
    return Counter(each.outcome for each in results)
