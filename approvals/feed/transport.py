"""Posts changes as Standard Webhooks. It touches no database, so it may take as long as an endpoint does."""

import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

import orjson
import urllib3
from django.utils import timezone
from standardwebhooks import webhooks as standard
from urllib3 import exceptions

from approvals.core import deadlines, endpoints
from approvals.feed import addresses, changes, webhooks
from approvals.feed.models import Item, Webhook
from audit import keys
from audit.proof import canonical

ANSWER_SECONDS = 15
BATCH_SECONDS = 30  # after which no further post begins
GONE = 410
_OVERWHELMED = (429, 502, 503, 504)


class Attempt(NamedTuple):
    at: str
    status: int | None  # of the answer
    error: str | None  # why there was none

    @property
    def delivered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


def message_id(webhook: Webhook, item: Item) -> str:
    return f"msg_{keys.stable_id('webhook message', webhook.id, changes.cursor_of(item))[:32]}"


def post_all(webhook: Webhook, items: Sequence[Item]) -> list[Attempt]:
    """An attempt for each of the first so many: it stops as soon as the endpoint is in no state to take more."""
    attempts: list[Attempt] = []
    until = time.monotonic() + BATCH_SECONDS
    with ExitStack() as exits:
        try:
            url = urllib3.util.parse_url(webhook.url)
            pools = [exits.enter_context(_pool(url, address)) for address in addresses.resolve(url)[:2]]
            for item in items:
                status = _post(pools, url, webhook, item)
                attempts.append(Attempt(canonical.timestamp(timezone.now()), status, None))
                if status in (GONE, *_OVERWHELMED) or time.monotonic() > until:
                    break
        except (OSError, ValueError, exceptions.HTTPError) as error:
            attempts.append(Attempt(canonical.timestamp(timezone.now()), None, _describe_error(error)))
    return attempts


def _pool(url: urllib3.util.Url, address: str) -> urllib3.HTTPConnectionPool:
    timeout = urllib3.Timeout(connect=5, total=ANSWER_SECONDS)
    if url.scheme == "http":
        return deadlines.HTTPPool(address, url.port or 80, timeout=timeout, retries=False)
    name = (url.host or "").strip("[]")
    return deadlines.HTTPSPool(address, url.port or 443, timeout=timeout, retries=False, server_hostname=name)


def _post(pools: list[urllib3.HTTPConnectionPool], url: urllib3.util.Url, webhook: Webhook, item: Item) -> int:
    data = changes.as_json(item)
    body = orjson.dumps({"type": f"proposal.{item.status}", "timestamp": data["at"], "data": data})
    id, now = message_id(webhook, item), timezone.now()
    headers = {
        "Host": url.netloc or "",
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standard.Webhook(webhooks.secret_of(webhook)).sign(id, now, body),
    }
    while True:
        try:
            return _send(pools[0], url.request_uri, body, headers)
        except exceptions.ConnectTimeoutError:  # refusals too: a name often has one address that does not listen
            pools.pop(0)
            if not pools:
                raise


def _send(pool: urllib3.HTTPConnectionPool, path: str, body: bytes, headers: dict[str, str]) -> int:
    with deadlines.Deadline(ANSWER_SECONDS) as deadline:
        try:
            answer = pool.urlopen("POST", path, body, headers, redirect=False, preload_content=False)
        except exceptions.ProtocolError:
            deadline.check()
            raise
        deadline.check()
        with suppress(exceptions.HTTPError):  # the status is the answer, whatever becomes of the body
            endpoints.read_body(answer)
        return answer.status


def _describe_error(error: Exception) -> str:
    match error:
        case addresses.AddressNotAllowed():
            return f"{error}."
        case socket.gaierror() | UnicodeError():
            return "The name could not be resolved."
        case exceptions.SSLError():
            return "No secure connection could be opened."
        case exceptions.ConnectTimeoutError():
            return "No connection could be opened."
        case exceptions.TimeoutError() | TimeoutError():
            return f"No answer came in {ANSWER_SECONDS} seconds."
    return "The connection broke before an answer came."
