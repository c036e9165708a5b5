"""Limits by the clock's minute."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_network

from django.conf import settings
from django.http import HttpRequest

from approvals.core import exceptions
from audit import sql

_COUNT = """
    INSERT INTO operations_tally AS t (key, minute, count) VALUES (%s, %s, 1)
    ON CONFLICT (key) DO UPDATE
    SET count = CASE WHEN t.minute < excluded.minute THEN 1 ELSE t.count + 1 END,
        minute = greatest(t.minute, excluded.minute)
    RETURNING count
"""


@dataclass(frozen=True)
class RateLimit:
    """Counted in the database, so it holds across web processes."""

    code: str
    most: int
    of: str

    def spend(self, caller: str) -> None:
        """Raises TooMany past the limit. Call it outside a transaction, which a refusal would roll back."""
        minute, second = divmod(int(time.time()), 60)
        if self._count(f"{self.code} {caller}", minute) > self.most:
            detail = f"The limit is {self.most:,} {self.of} a minute. Try again in {60 - second} seconds."
            raise exceptions.TooManyRequests(self.code, detail, retry_after=60 - second)

    def _count(self, key: str, minute: int) -> int:
        [(count,)] = sql.rows(_COUNT, key, minute)
        return int(count)


class ProcessRateLimit(RateLimit):
    """Counted by each web process for itself, so it costs no query."""

    def _count(self, key: str, minute: int) -> int:
        return next(_counter(key, minute))


@lru_cache(maxsize=4096)  # forgets the quietest callers first
def _counter(key: str, minute: int) -> Iterator[int]:
    return itertools.count(1)


SIGN_IN = RateLimit("too_many_attempts", 120, "requests to sign in or enrol from one address")
UPLOADS = RateLimit("too_many_uploads", 300, "uploads")
REFUSALS = RateLimit("too_many_refusals", 600, "refused requests")
STEPS = ProcessRateLimit("too_many_steps", 12_000, "steps")
AGENTS = ProcessRateLimit("too_many_requests", 600_000, "requests from one agent")
PEOPLE = ProcessRateLimit("too_many_requests", 120_000, "requests from one person")
ANONYMOUS = ProcessRateLimit("too_many_requests", 30_000, "requests from one address")


def client_address(request: HttpRequest) -> str:
    """What a caller with no name is counted under."""
    address = request.META.get("REMOTE_ADDR", "")
    if settings.IS_HTTPS:  # so there is a proxy, and the last address is the one that it saw
        address = request.headers.get("X-Forwarded-For", address).rpartition(",")[2].strip()
    try:
        network = ip_network(address)
    except ValueError:
        return "unknown"
    is_plain = network.version == 4 or "." in address  # one IPv6 subscriber has a whole /64
    return str(network if is_plain else network.supernet(new_prefix=64))


def delete_old_counts() -> None:
    sql.rows("DELETE FROM operations_tally WHERE minute < %s", int(time.time()) // 60)
