"""Lists of proposals for people, a page at a time."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.identity.roster import Member
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit.proof.statuses import FINAL, Status

Position = tuple[datetime, str]


def waiting_for(person: Member, now: datetime, after: Position | None) -> QuerySet[Proposal]:
    """What this person could sign next, most urgent first."""
    decided = Decision.objects.filter(
        proposal=OuterRef("id"),
        assessment=OuterRef("assessment"),
        person=person.id,
        passkey__in=person.passkeys,
    )
    waiting = (
        Proposal.objects.filter(status=Status.PROPOSAL, expires_at__gt=now, wanted__overlap=list(person.seats))
        .exclude(barred__contains=[person.id])
        .exclude(Exists(decided))
        .order_by("expires_at", "id")
    )
    if after:
        waiting = waiting.filter(Q(expires_at__gt=after[0]) | Q(id__gt=after[1]), expires_at__gte=after[0])
    return waiting


def newest(*, final: bool, after: Position | None) -> QuerySet[Proposal]:
    found = Proposal.objects.filter(status__in=sorted(FINAL if final else set(Status) - FINAL))
    if after:
        found = found.filter(Q(changed_at__lt=after[0]) | Q(id__lt=after[1]), changed_at__lte=after[0])
    return found.order_by("-changed_at", "-id")
