"""Sent proposals that a person should look into."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.execution.models import Dispatch, RestoreCheck
from approvals.proposals.models import Proposal
from audit.proof.statuses import ENDINGS, Status

_OVERDUE_AFTER = timedelta(days=3)


def unresolved() -> QuerySet[Proposal]:
    """Those whose outcome is unknown, then those that are overdue or being retried. The newest come first."""
    is_stuck = Q(sent_at__lt=timezone.now() - _OVERDUE_AFTER) | Q(dispatch__step=Dispatch.Step.RETRY)
    sent = Proposal.objects.filter(status__in=(Status.INDETERMINATE, Status.EXECUTING), self_reported=False)
    return sent.filter(Q(status=Status.INDETERMINATE) | is_stuck).order_by("-status", "-sent_at", "id")


def lost_in_restore() -> QuerySet[RestoreCheck]:
    """What was sent according to the journal, but is missing from the restored database or ended there unsent."""
    known = Proposal.objects.exclude(status__in=ENDINGS).values("id")
    return RestoreCheck.objects.filter(was_sent=True).exclude(proposal__in=known).order_by("proposal")
