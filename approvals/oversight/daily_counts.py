"""Counts what happened, by the day, so that no figure costs more as history grows."""

from bisect import bisect_right
from collections import Counter
from datetime import date, datetime, timedelta

from audit import sql

PROPOSED, PAID, DECIDED_IN, ENDED = "proposed", "paid", "decided_in", "ended"
SIGNED, HASTY, AUTHORIZED, NOT_EVALUABLE, CLAIMS = "signed", "hasty", "authorized", "not_evaluable", "claims"

DURATIONS = (10, 60, 600, 3600, 4 * 3600, 24 * 3600)  # in seconds: the upper edge of each class but the last

TO_READ_ONE = timedelta(seconds=5)
TO_READ_ANOTHER = timedelta(seconds=1)  # in the same statement


def duration_class(taken: timedelta) -> str:
    return str(bisect_right(DURATIONS, taken.total_seconds()))


def is_hasty(signed_at: datetime, *, asked_at: datetime, since_last: timedelta | None, items: int) -> bool:
    """A reviewer cannot have begun to read before the proposal was there, and was last busy with another."""
    return signed_at - asked_at < TO_READ_ONE or (
        since_last is not None and since_last < TO_READ_ONE + (items - 1) * TO_READ_ANOTHER
    )


class DailyCounts:
    def __init__(self) -> None:
        self._counts: Counter[tuple[date, str, str]] = Counter()

    def add(self, time: datetime, name: str, key: str = "", count: int = 1) -> None:
        self._counts[time.date(), name, key] += count

    def save(self) -> None:
        rows = [{"day": day, "name": name, "key": key, "count": str(n)} for (day, name, key), n in self._counts.items()]
        sql.rows(
            "INSERT INTO oversight_tally AS t SELECT * FROM json_populate_recordset(NULL::oversight_tally, %s)"
            " ON CONFLICT (day, name, key) DO UPDATE SET count = t.count + excluded.count",
            sql.as_json(rows),
        )
