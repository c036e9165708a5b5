"""The 24-hour totals that rules and allowances read: all that is paid within 24 hours of a payment.

What is unsent counts as paid now or, if its pay date lies ahead, when that day begins. So parts cannot be saved up
and then paid together, while the rents of three months stay apart.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from approvals.proposals import totals
from approvals.proposals.totals import Totals, Window

_DAY = timedelta(hours=24)
_SECOND = timedelta(seconds=1)


def around(keys: Iterable[str], currency: str, paid_at: datetime, now: datetime) -> list[Window]:
    windows = []
    for key in keys:
        scheduled_from = paid_at - _DAY + _SECOND
        if scheduled_from <= now:
            windows.append(Window(key, currency, totals.minute_of(paid_at - _DAY)))
            scheduled_from = totals.LONG_AGO  # what is overdue could go out now
        if currency:
            windows.append(Window(totals.scheduled_key(key), currency, scheduled_from, paid_at + _DAY))
    return windows


def caught_up_with(keys: Iterable[str], currency: str, due_at: datetime, now: datetime) -> list[Window]:
    """For a payment that is late: the dated payments that were too far ahead to count with it, and no longer are."""
    return [Window(totals.dated_key(key), currency, due_at + _DAY, now + _DAY) for key in keys]


def add_up(running_totals: Totals, windows: Iterable[Window]) -> Counter[str]:
    """By currency."""
    return sum(map(running_totals.by_currency, windows), Counter())
