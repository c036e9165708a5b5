"""Tries an executor's connection without sending an order."""

import secrets
import ssl
from typing import NamedTuple

from django.utils import timezone
from urllib3.util import parse_url

from approvals.core.deadlines import Deadline
from approvals.execution.executors.base import Executor, Order, Outcome
from approvals.execution.executors.http import HttpExecutor

_PORTS = {"http": 80, "https": 443, "smtp": 25}


class Result(NamedTuple):
    sentence: str
    failed: bool = False


def run(executor: Executor) -> Result:
    if isinstance(executor, HttpExecutor):
        return _look_up_unknown_order(executor)
    if executor.endpoint.partition("://")[0] in _PORTS:
        return _connect(executor)
    return Result("Not tested, as it has no network address.")


def _look_up_unknown_order(executor: HttpExecutor) -> Result:
    answer = executor.look_up(Order(secrets.token_hex(16), "", timezone.now()))
    if answer.outcome == Outcome.NOT_RECEIVED:
        return Result("It answered a signed look-up. No order was sent.")
    if answer.outcome in (Outcome.UNKNOWN, Outcome.UNSENT):
        return Result(answer.detail, failed=True)
    return Result(f"It answered {answer.outcome} for an order that was never sent, and not not_received.", failed=True)


def _connect(executor: Executor) -> Result:
    url = parse_url(executor.endpoint)
    tls = ssl.create_default_context() if url.scheme == "https" else None
    try:
        with Deadline(executor.timeout.total_seconds()) as deadline:
            deadline.connect((url.host or "").strip("[]"), url.port or _PORTS[url.scheme or ""], tls).close()
    except (OSError, ValueError) as error:
        return Result(f"No connection could be opened: {error}", failed=True)
    return Result("A connection opened. Nothing was sent, so its credentials are not tested.")
