"""Asks the operator's HTTP sources for facts. Always before a transaction begins, never under a lock."""

import logging
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import pydantic
import urllib3
from django.utils import timezone

from approvals.actions import placeholders
from approvals.core import deadlines, endpoints
from approvals.policy import conditions, source_outages
from approvals.policy.rules import Policy
from approvals.policy.schema import Source
from audit import state
from audit.proof import canonical, strict_json
from audit.proof.canonical import JSON

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3
FETCH_SECONDS = 30  # after which no further call of a batch begins
_CALLS_AT_ONCE = 16
_UNREACHABLE = "The source could not be reached."
_CLOCK_SKEW = timedelta(minutes=1)
_TYPES: dict[str, tuple[type, ...]] = {"number": (int, float), "string": (str,), "boolean": (bool,)}

_pool = urllib3.PoolManager(maxsize=_CALLS_AT_ONCE, retries=False, timeout=urllib3.Timeout(total=TIMEOUT_SECONDS))
_pool.pool_classes_by_scheme = {"http": deadlines.HTTPPool, "https": deadlines.HTTPSPool}

Readings = dict[str, JSON]


class _Reading(pydantic.BaseModel):
    value: Any
    at: pydantic.AwareDatetime


class _FactMissing(Exception):
    pass


def fetch(policy: Policy, proposals: list[tuple[str, JSON]]) -> list[Readings]:
    """For each action and its parameters, the facts that this policy reads from sources. All are asked at once."""
    give_up_at = time.monotonic() + FETCH_SECONDS
    # Threads of its own for each source, so that it waits neither for another source nor for another agent's batch.
    threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(_CALLS_AT_ONCE, "source"))
    futures = [
        {
            conditions.SOURCE + name: threads[name].submit(_fact, name, source, parameters, give_up_at)
            for name, source in policy.sources_for(action).items()
        }
        for action, parameters in proposals
    ]
    for each in threads.values():
        each.shutdown(wait=False)
    return [{name: future.result() for name, future in each.items()} for each in futures]


def _fact(name: str, source: Source, parameters: JSON, give_up_at: float) -> JSON:
    now = timezone.now()
    fact = {"source": source.title, "at": canonical.timestamp(now)}
    try:
        if time.monotonic() > give_up_at:
            raise _FactMissing("The source was not asked, as it was too slow with the rest of the batch.")
        reading = _request(name, source, parameters)
        if type(reading.value) not in _TYPES[source.type]:
            raise _FactMissing(f"The source's value is not a {source.type}.")
        if reading.at > now + _CLOCK_SKEW:
            raise _FactMissing("The source's value is dated in the future.")
        if reading.at < now - source.max_age:
            raise _FactMissing(f"The source's value is too old: it dates from {reading.at.isoformat(' ', 'minutes')}.")
    except _FactMissing as error:
        return {**fact, "missing": str(error)}
    return {**fact, "value": reading.value, "at": canonical.timestamp(reading.at)}


def _request(name: str, source: Source, parameters: JSON) -> _Reading:
    if source.is_cleartext:
        raise _FactMissing("The source was not asked, as its address is not https.")
    url = placeholders.fill(source.url, parameters, _quote_parameter)
    token = (state.load(f"secrets/source-{name}") or "").strip()
    headers = {"Accept": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    health = source_outages.health_of(source.url)
    if health.is_down:
        health.probe(lambda: _get(name, url, headers, health))
        raise _FactMissing(_UNREACHABLE)
    status, raw = _get(name, url, headers, health)
    if status != 200:
        raise _FactMissing(f"The source answered with HTTP status {status}.")
    try:
        return _Reading.model_validate(strict_json.loads(raw))
    except ValueError:
        raise _FactMissing("The source's answer could not be read.") from None


def _get(name: str, url: str, headers: dict[str, str], health: source_outages.SourceHealth) -> tuple[int, bytes]:
    asked_at = time.monotonic()
    with deadlines.Deadline(TIMEOUT_SECONDS) as deadline:
        try:
            response = _pool.request("GET", url, headers=headers, redirect=False, preload_content=False)
            raw = endpoints.read_body(response)
            deadline.check()
        except (urllib3.exceptions.HTTPError, TimeoutError) as error:
            logger.warning("The source %s did not answer: %s", name, type(error).__name__)
            if deadline.has_passed:
                health.note_time_out(asked_at=asked_at)
            raise _FactMissing(_UNREACHABLE) from None
    health.note_answer()
    return response.status, raw


def _quote_parameter(parameter: str | None) -> str:
    if parameter is None or not parameter.strip(".") or len(parameter) > 1000:
        raise _FactMissing("A parameter that the source needs is absent, or cannot be part of an address.")
    return quote(parameter, safe="")
