"""Workers touch a file in the data folder, so that a page learns of their end without a query."""

import time

from approvals.execution import folder_check
from approvals.operations import queries
from audit import state

EVERY_SECONDS = 5
LATE_SECONDS = 30
FILE = "heartbeat"


def beat() -> None:
    queries.ping()  # a worker that cannot reach the database is as good as dead
    touch()
    folder_check.advance()


def touch() -> None:
    state.path(FILE).touch()


def age() -> float:
    """Seconds since any worker last showed life."""
    try:
        return max(time.time() - state.path(FILE).stat().st_mtime, 0)
    except FileNotFoundError:
        return float("inf")


def is_late() -> bool:
    return age() > LATE_SECONDS
