"""How far recorded times may disagree."""

from datetime import datetime, timedelta

# An entry is timed after the check that allowed it, perhaps after a wait for a lock, and by its own machine's clock.
GRACE = timedelta(minutes=1)
STATEMENT_LIFETIME = timedelta(minutes=5)


def is_late(time: str, deadline: str, *, plus: timedelta = timedelta()) -> bool:
    return datetime.fromisoformat(time) > datetime.fromisoformat(deadline) + plus + GRACE
