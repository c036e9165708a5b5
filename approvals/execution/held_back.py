"""What a freeze is keeping from being sent or claimed."""

from django.db.models import QuerySet

from approvals.identity.directory import Directory
from approvals.proposals.models import CONSOLE, Proposal
from audit.proof.statuses import Status


def by_freezes(directory: Directory) -> QuerySet[Proposal]:
    """In the order in which they would go."""
    approved = Proposal.objects.filter(status=Status.AUTHORIZED).exclude(executor=CONSOLE).order_by("due_at", "id")
    agents = [freeze.agent for freeze in directory.freezes]
    return approved if "" in agents else approved.filter(proposer__in=agents)
