"""Workers touch a file in the data folder, so that a page learns of their end without a query."""

import time

from audit import marks, sql

EVERY_SECONDS = 5
LATE_SECONDS = 30
FILE = "heartbeat"


def beat() -> None:
    sql.rows("SELECT")  # a worker that cannot reach the database is as good as dead
    touch()


def touch() -> None:
    marks.path(FILE).touch()


def age() -> float:
    """Seconds since any worker last showed life."""
    try:
        return max(time.time() - marks.path(FILE).stat().st_mtime, 0)
    except FileNotFoundError:
        return float("inf")


def is_late() -> bool:
    return age() > LATE_SECONDS
