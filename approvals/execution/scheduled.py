"""Payments that wait for their pay date, approved or not yet."""

from datetime import date
from typing import Literal
from zoneinfo import ZoneInfo

from django.db.models import DateField, QuerySet, Sum
from django.db.models.functions import Trunc
from django.utils import timezone

from approvals.proposals.models import DRILL, Proposal
from audit.proof.statuses import UNSENT


def payments() -> QuerySet[Proposal]:
    ahead = Proposal.objects.filter(status__in=UNSENT, due_at__gt=timezone.now(), amount__isnull=False)
    return ahead.exclude(proposer=DRILL).order_by("due_at", "summary", "id")


def totals(among: QuerySet[Proposal], period: Literal["day", "month"], zone: ZoneInfo) -> dict[date, dict[str, int]]:
    """The sum in each currency, by the first day of each period."""
    periods = among.annotate(start=Trunc("due_at", period, output_field=DateField(), tzinfo=zone))
    found: dict[date, dict[str, int]] = {}
    for start, currency, total in periods.values_list("start", "currency").annotate(Sum("amount")).order_by("start"):
        found.setdefault(start, {})[currency] = total
    return found
