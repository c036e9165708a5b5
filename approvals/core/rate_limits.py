"""Rate limits, counted for each minute on the clock."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_network

from django.conf import settings
from django.http import HttpRequest

from approvals.core import exceptions, queries


@dataclass(frozen=True)
class RateLimit:
    """Counted in the database, so it holds across web processes."""

    code: str
    per_minute: int
    counted: str  # for the message: "uploads"

    def spend(self, caller: str) -> None:
        """Raises TooManyRequests past the limit. Call it outside a transaction, which a refusal would roll back."""
        minute, second = divmod(int(time.time()), 60)
        if self._count(f"{self.code} {caller}", minute) > self.per_minute:
            detail = f"The limit is {self.per_minute:,} {self.counted} a minute. Try again in {60 - second} seconds."
            raise exceptions.TooManyRequests(self.code, detail, retry_after=60 - second)

    def _count(self, key: str, minute: int) -> int:
        return queries.count_request(key, minute)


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
    if network.version == 4 or "." in address:
        return str(network)
    return str(network.supernet(new_prefix=64))  # one IPv6 subscriber has a whole /64


def delete_old_counts() -> None:
    queries.delete_counts_before(int(time.time()) // 60)
