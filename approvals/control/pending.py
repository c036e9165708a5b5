"""Changes to the console that have been proposed, and are neither applied nor ended."""

from django.utils import timezone

from approvals.control.base import ConsoleChange
from approvals.proposals.models import CONSOLE, Proposal
from audit.content import Contents
from audit.proof.statuses import UNSENT


def changes(kind: type[ConsoleChange], **parameters: str) -> list[Proposal]:
    """Those of this kind that have these parameters."""
    unsent = Proposal.objects.filter(executor=CONSOLE, status__in=UNSENT, action=kind.action)
    found, contents = list(unsent.filter(expires_at__gt=timezone.now()).order_by("submitted_at")), Contents()
    contents.fetch(each.fingerprint for each in found)
    return [
        each
        for each in found
        if parameters.items() <= contents.json(each.fingerprint, of=each.id)["parameters"].items()
    ]
