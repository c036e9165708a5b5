"""Until it is decided, a drill is shown to reviewers as the proposal of the agent that it was copied from."""

from collections.abc import Iterable
from dataclasses import replace

from approvals.drills.models import Drill
from approvals.proposals.models import DRILL, Proposal
from audit.proof import kinds
from audit.proof.statuses import Status
from audit.timeline import Event


def drills_among(proposals: Iterable[Proposal]) -> dict[str, Drill]:
    ids = [proposal.id for proposal in proposals if proposal.is_drill]
    return Drill.objects.in_bulk(ids)


def proposers(proposals: list[Proposal]) -> dict[str, str]:
    """The proposer to show for each proposal, by its id."""
    drills = drills_among(proposal for proposal in proposals if proposal.status == Status.PROPOSAL)
    return {each.id: drills[each.id].poses_as if each.id in drills else each.proposer for each in proposals}


def posing_as(agent: str) -> list[str]:
    """The ids of the open drills that are shown as this agent's."""
    posing = Drill.objects.filter(poses_as=agent, proposal__status=Status.PROPOSAL)
    return list(posing.values_list("proposal", flat=True))


def history(events: list[Event], drill: Drill) -> list[Event]:
    """The events as a real proposal would have them. The log itself is not disguised."""
    return [
        replace(event, actor=drill.poses_as) if event.actor == DRILL else event
        for event in events
        if event.kind != kinds.DRILL_FILED
    ]
