"""Workers touch a name in the state store, so that a page learns of their end without a query."""

import time

from approvals.execution import folder_check
from approvals.operations import queries
from audit import stores

EVERY_SECONDS = 5
LATE_SECONDS = 30
FILE = "heartbeat"


def beat() -> None:
    queries.ping()  # a worker that cannot reach the database is as good as dead
    touch()
    folder_check.advance()


def touch() -> None:
    stores.current().touch(FILE)


def age() -> float:
    """Seconds since any worker last showed life. Without the store none can work, and pages must not wait for it."""
    try:
        with stores.urgent():
            touched_at = stores.current().written_at(FILE)
    except stores.StoreUnavailable:
        touched_at = None
    return max(time.time() - touched_at, 0) if touched_at else float("inf")


def is_late() -> bool:
    return age() > LATE_SECONDS
