"""Counts by the day, so that no figure costs more as history grows.

All but `PAID` and `CLAIMS` count agents' proposals, each once, on the day that it was proposed. The proposal gets a
search term at the same time, so a figure opens exactly the rows that it counted.
"""

from bisect import bisect_right
from collections import Counter
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from approvals.identity import time_zone
from approvals.oversight.queries import index as queries

PROPOSED, PAID, DECIDED_IN, ENDED = "proposed", "paid", "decided_in", "ended"
SIGNED, HASTY, AUTHORIZED, NOT_EVALUABLE, CLAIMS = "signed", "hasty", "authorized", "not_evaluable", "claims"
REVIEWED = "reviewed"

DURATIONS = (10, 60, 600, 3600, 4 * 3600, 24 * 3600)  # in seconds: the upper edge of each class but the last

TO_READ_ONE = timedelta(seconds=5)
TO_READ_ANOTHER = timedelta(seconds=1)  # in the same statement


def label(name: str, key: str = "") -> str:
    """What a search takes as `counted`."""
    return f"{name} {key}".strip()


def duration_class(taken: timedelta) -> str:
    return str(bisect_right(DURATIONS, taken.total_seconds()))


def is_hasty(signed_at: datetime, *, asked_at: datetime, since_last: timedelta | None, items: int) -> bool:
    """Whether too little time to read it has passed, since it was asked for or since the reviewer last signed."""
    return signed_at - asked_at < TO_READ_ONE or (
        since_last is not None and since_last < TO_READ_ONE + (items - 1) * TO_READ_ANOTHER
    )


class DailyCounts:
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self._counts: Counter[tuple[date, str, str]] = Counter()

    def add(self, time: datetime, name: str, key: str = "", count: int = 1) -> None:
        self.add_on(time_zone.day_of(time, self._zone), name, key, count)

    def add_on(self, day: date, name: str, key: str, count: int) -> None:
        self._counts[day, name, key] += count

    def save(self) -> None:
        rows = [{"day": day, "name": name, "key": key, "count": str(n)} for (day, name, key), n in self._counts.items()]
        queries.add_daily_counts(rows)
