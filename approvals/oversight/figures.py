"""The oversight figures of the last so many days, from the daily counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from django.db.models import QuerySet, Sum

from approvals.identity import time_zone
from approvals.oversight import daily_counts
from approvals.oversight.models import DailyCount
from approvals.proposals.models import Proposal
from audit.proof.statuses import FINAL, Status


@dataclass(frozen=True)
class Figures:
    days: list[date]
    zone: ZoneInfo
    totals: defaultdict[str, Counter[str]]  # by name, then key
    daily: defaultdict[tuple[str, str], Counter[date]]  # volume, and value by currency

    @property
    def reviewers(self) -> list[str]:
        return [person for person in self.totals[daily_counts.REVIEWED] if person]


def for_last_days(count: int) -> Figures:
    today = time_zone.today()
    days = [today - timedelta(days=back) for back in reversed(range(count))]
    figures = Figures(days, time_zone.current(), defaultdict(Counter), defaultdict(Counter))
    period = DailyCount.objects.filter(day__range=(days[0], today))
    for name, key, total in period.values_list("name", "key").annotate(total=Sum("count")).filter(total__gt=0):
        figures.totals[name][key] = int(total)
    charted = period.filter(name__in=[daily_counts.PROPOSED, daily_counts.PAID])
    for name, key, day, total in charted.values_list("name", "key", "day", "count"):
        figures.daily[name, key][day] = int(total)
    return figures


def indeterminate() -> QuerySet[Proposal]:
    """Oldest first. The first condition lets PostgreSQL use the index of open proposals."""
    found = Proposal.objects.filter(status__in=sorted(set(Status) - FINAL)).filter(status=Status.INDETERMINATE)
    return found.filter(self_reported=False).order_by("changed_at")
