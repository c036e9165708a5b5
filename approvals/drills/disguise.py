"""Until it is decided, a drill is shown to reviewers as the proposal of the agent that it was copied from."""

from collections.abc import Iterable
from dataclasses import replace

from approvals.drills.models import Drill
from approvals.proposals.models import DRILL, Proposal
from audit import sql
from audit.proof import kinds
from audit.proof.statuses import Status
from audit.timeline import Event


def drills_among(proposals: Iterable[Proposal]) -> dict[str, Drill]:
    ids = [proposal.id for proposal in proposals if proposal.is_drill]
    found = sql.select(Drill, "WHERE proposal_id = ANY(%s)", ids) if ids else []
    return {drill.proposal_id: drill for drill in found}


def proposers(proposals: list[Proposal]) -> dict[str, str]:
    """Who each proposal is to seem to come from."""
    drills = drills_among(proposal for proposal in proposals if proposal.status == Status.PROPOSAL)
    return {each.id: drills[each.id].poses_as if each.id in drills else each.proposer for each in proposals}


def posing_as(agent: str) -> list[str]:
    posing = Drill.objects.filter(poses_as=agent, proposal__status=Status.PROPOSAL)
    return list(posing.values_list("proposal", flat=True))


def history(events: list[Event], drill: Drill) -> list[Event]:
    """The events as they would have been for the real thing. The log itself says what it is."""
    return [
        replace(event, actor=drill.poses_as) if event.actor == DRILL else event
        for event in events
        if event.kind != kinds.DRILL_FILED
    ]
