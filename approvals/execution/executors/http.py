"""Posts the signed document to an endpoint that the operator set. docs/execution.md has the contract."""

import json
import ssl
import time
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import orjson
import pydantic
import urllib3
from standardwebhooks.webhooks import Webhook
from urllib3 import exceptions

from approvals.core import endpoints
from approvals.execution.executors import base
from approvals.execution.executors.base import Answer, Order, Outcome
from approvals.policy.schema import Duration
from audit.proof import canonical

_CONNECT_SECONDS = 5


class Settings(base.Settings):
    url: Annotated[str, pydantic.AfterValidator(endpoints.validate_url)]
    secret: str = pydantic.Field(pattern=r"^whsec_[A-Za-z0-9+/]{32,}={0,2}$")
    deduplicates_for: Duration | None = None


class _Reply(pydantic.BaseModel, strict=True):
    status: Literal["succeeded", "failed", "pending", "not_received"]
    reference: Any = None
    detail: Any = None
    key: str | None = pydantic.Field(None, validation_alias=pydantic.AliasChoices("key", "idempotency_key"))
    fingerprint: str | None = None


class _NeverOpened(Exception):
    pass


def _with_connect_errors(connection: Any) -> Any:
    """Tells a failure to connect, which includes the TLS handshake, from one after the request began."""

    class Connection(connection):  # type: ignore[misc]
        def connect(self) -> None:
            try:
                super().connect()
            except ssl.SSLError as error:
                raise _NeverOpened(f"No secure connection to the target could be opened: {error.reason}.") from error
            except (OSError, ValueError, exceptions.HTTPError) as error:
                raise _NeverOpened("No connection to the target could be opened.") from error

    return Connection


def build(settings: Settings) -> HttpExecutor:
    return HttpExecutor(settings)


class HttpExecutor(base.Executor):
    can_look_up = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.endpoint = settings.url
        self.deduplicates_for = settings.deduplicates_for
        self._webhook = Webhook(settings.secret)
        self._path = urllib3.util.parse_url(settings.url).request_uri
        self._pool = urllib3.connection_from_url(
            settings.url,
            maxsize=self.calls_at_once,
            retries=False,
            timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, total=self.timeout.total_seconds()),
        )
        self._pool.ConnectionCls = _with_connect_errors(self._pool.ConnectionCls)

    def send(self, order: Order) -> Answer:
        body = {
            "fingerprint": order.fingerprint,
            "document": order.document.decode(),
            "not_after": canonical.timestamp(order.not_after),
        }
        answer = self._call("POST", self._path, order, orjson.dumps(body), ok_statuses=(200, 201))
        if answer.outcome == Outcome.NOT_RECEIVED:
            return Answer(Outcome.UNKNOWN, "The target answered an order as if it were a look-up.")
        return answer

    def look_up(self, order: Order) -> Answer:
        return self._call("GET", f"{self._path.rstrip('/')}/{order.key}", order, b"", ok_statuses=(200,))

    def _call(self, method: str, path: str, order: Order, body: bytes, ok_statuses: tuple[int, ...]) -> Answer:
        deadline = time.monotonic() + self.timeout.total_seconds()
        try:
            response = self._pool.urlopen(
                method, path, body or None, self._headers(order, body), redirect=False, preload_content=False
            )
            raw = endpoints.read_body(response, deadline)
        except _NeverOpened as error:
            return Answer(Outcome.UNSENT, str(error))
        except exceptions.TimeoutError:
            return Answer(Outcome.UNKNOWN, "The target did not answer in time.")
        except exceptions.HTTPError:
            return Answer(Outcome.UNKNOWN, "The connection broke before the target had answered.")
        if response.status == 429:
            return Answer(Outcome.UNSENT, "The target is taking no more requests for now.")
        if response.status not in ok_statuses:
            return Answer(Outcome.UNKNOWN, f"The target answered with HTTP status {response.status}.")
        try:
            reply = _Reply.model_validate(json.loads(raw, object_pairs_hook=_refuse_duplicate_keys))
        except ValueError, RecursionError:
            return Answer(Outcome.UNKNOWN, "The target's answer could not be read.")
        if reply.key not in (None, order.key) or (
            order.fingerprint and reply.fingerprint not in (None, order.fingerprint)
        ):
            return Answer(Outcome.UNKNOWN, "The target's answer was about another order.")
        return Answer(Outcome(reply.status), _as_text(reply.detail), _as_text(reply.reference))

    def _headers(self, order: Order, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": order.key,
            "webhook-id": order.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._webhook.sign(order.key, now, body),
        }
        if not self.deduplicates_for:
            # A kept connection can close just as an order goes out, and then people would have to settle it.
            headers["Connection"] = "close"
        return headers


def _refuse_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("A key is a duplicate.")
    return members


def _as_text(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""
