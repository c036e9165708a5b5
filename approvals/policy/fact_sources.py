"""Asks the operator's HTTP sources for facts. Always before a transaction begins, never under a lock."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import pydantic
import urllib3
from django.utils import timezone

from approvals.actions import placeholders
from approvals.core import endpoints
from approvals.policy import conditions
from approvals.policy.rules import Policy
from approvals.policy.schema import Source
from audit import state
from audit.proof import canonical, strict_json
from audit.proof.canonical import JSON

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3
_CLOCK_SKEW = timedelta(minutes=1)
_TYPES: dict[str, tuple[type, ...]] = {"number": (int, float), "string": (str,), "boolean": (bool,)}

_pool = urllib3.PoolManager(maxsize=16, retries=False, timeout=urllib3.Timeout(total=TIMEOUT_SECONDS))
_threads = ThreadPoolExecutor(16, "source")

Readings = dict[str, JSON]


class _Reading(pydantic.BaseModel):
    value: Any
    at: pydantic.AwareDatetime


class _FactMissing(Exception):
    pass


def fetch(policy: Policy, proposals: list[tuple[str, JSON]]) -> list[Readings]:
    """For each action and its parameters, the facts that this policy reads from sources. All are asked at once."""
    futures = [
        {name: _threads.submit(_fact, name, source, parameters) for name, source in policy.sources_for(action).items()}
        for action, parameters in proposals
    ]
    return [{conditions.SOURCE + name: future.result() for name, future in each.items()} for each in futures]


def _fact(name: str, source: Source, parameters: JSON) -> JSON:
    now = timezone.now()
    fact = {"source": source.title, "at": canonical.timestamp(now)}
    try:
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
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        headers = {"Accept": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
        response = _pool.request("GET", url, headers=headers, redirect=False, preload_content=False)
        raw = endpoints.read_body(response, deadline)
    except urllib3.exceptions.HTTPError as error:
        logger.warning("The source %s did not answer: %s", name, type(error).__name__)
        raise _FactMissing("The source could not be reached.") from None
    if response.status != 200:
        raise _FactMissing(f"The source answered with HTTP status {response.status}.")
    try:
        return _Reading.model_validate(strict_json.loads(raw))
    except ValueError:
        raise _FactMissing("The source's answer could not be read.") from None


def _quote_parameter(parameter: str | None) -> str:
    if parameter is None or not parameter.strip(".") or len(parameter) > 1000:
        raise _FactMissing("A parameter that the source needs is absent, or cannot be part of an address.")
    return quote(parameter, safe="")
