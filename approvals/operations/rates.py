"""Limits by the clock's minute. They are counted in the database, so they hold across web processes."""

import time
from typing import NamedTuple

from approvals import refusals
from audit import sql

_COUNT = """
    INSERT INTO operations_tally AS t (key, minute, count) VALUES (%s, %s, 1)
    ON CONFLICT (key) DO UPDATE
    SET count = CASE WHEN t.minute < excluded.minute THEN 1 ELSE t.count + 1 END,
        minute = greatest(t.minute, excluded.minute)
    RETURNING count
"""


class Rate(NamedTuple):
    code: str
    most: int
    of: str

    def spend(self, caller: str) -> None:
        """Raises TooMany past the limit. Call it outside a transaction, which a refusal would roll back."""
        minute, second = divmod(int(time.time()), 60)
        [(count,)] = sql.rows(_COUNT, f"{self.code} {caller}", minute)
        if count > self.most:
            detail = f"The limit is {self.most} {self.of} a minute. Try again in {60 - second} seconds."
            raise refusals.TooMany(self.code, detail, retry_after=60 - second)


ENTRANCE = Rate("too_many_attempts", 120, "requests to sign in or enrol from one address")
UPLOADS = Rate("too_many_uploads", 300, "uploads")
REFUSALS = Rate("too_many_refusals", 600, "refused requests")


def forget_old() -> None:
    sql.rows("DELETE FROM operations_tally WHERE minute < %s", int(time.time()) // 60)
