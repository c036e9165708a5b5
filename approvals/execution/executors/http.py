"""Posts the signed document to an endpoint that the operator set. docs/execution.md has the contract."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import orjson
import pydantic
import urllib3
from standardwebhooks.webhooks import Webhook

from approvals.core import endpoints
from approvals.execution.executors import base
from approvals.execution.executors.base import Answer, Order, Outcome
from approvals.execution.executors.transport import NoResponse, Response, Transport
from approvals.policy.schema import Duration
from audit.proof import canonical

_NOT_AUTHORIZED = (401, 403)


class Settings(base.Settings):
    url: Annotated[str, pydantic.AfterValidator(endpoints.validate_url)]
    secret: str = pydantic.Field(pattern=r"^whsec_[A-Za-z0-9+/]{32,}={0,2}$")
    deduplicates_for: Duration | None = None

    @pydantic.field_validator("secret")
    @classmethod
    def _can_sign(cls, secret: str) -> str:
        try:
            Webhook(secret)
        except ValueError:
            raise ValueError("What follows whsec_ is not base64. It may have been cut short") from None
        return secret


class _Reply(pydantic.BaseModel, strict=True):
    status: Literal["succeeded", "failed", "pending", "not_received"]
    reference: Any = None
    detail: Any = None
    key: str | None = pydantic.Field(None, validation_alias=pydantic.AliasChoices("key", "idempotency_key"))
    fingerprint: str | None = None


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
        self._transport = Transport(
            settings.url,
            self.timeout,
            max_body_bytes=endpoints.MAX_BODY_BYTES,
            # A kept connection can close just as an order goes out, and then people would have to settle it.
            keeps_connections=bool(self.deduplicates_for),
        )

    def send(self, order: Order) -> Answer:
        body = {
            "fingerprint": order.fingerprint,
            "document": order.document.decode(),
            "not_after": canonical.timestamp(order.not_after),
        }
        answer = self._call("POST", self._path, order, orjson.dumps(body), ok_statuses=(200, 201))
        if answer.outcome == Outcome.NOT_RECEIVED:
            return Answer(Outcome.UNKNOWN, "The service answered an order as if it were a look-up.")
        return answer

    def look_up(self, order: Order) -> Answer:
        return self._call("GET", f"{self._path.rstrip('/')}/{order.key}", order, b"", ok_statuses=(200,))

    def _call(self, method: str, path: str, order: Order, body: bytes, ok_statuses: tuple[int, ...]) -> Answer:
        try:
            response = self._transport.request(method, path, self._headers(order, body), body or None)
        except NoResponse as error:
            return error.answer
        reply = _parse(response)
        if response.status not in ok_statuses:
            claims_to_have_it = reply and reply.status in ("succeeded", "pending")
            is_refusal = method == "POST" and response.status in _NOT_AUTHORIZED and not claims_to_have_it
            outcome = Outcome.REFUSED if is_refusal else Outcome.UNKNOWN
            return Answer(outcome, f"The service answered with HTTP status {response.status}.")
        if not reply:
            return Answer(Outcome.UNKNOWN, "The service's answer could not be read.")
        if reply.key not in (None, order.key) or (
            order.fingerprint and reply.fingerprint not in (None, order.fingerprint)
        ):
            return Answer(Outcome.UNKNOWN, "The service's answer was about another order.")
        return Answer(Outcome(reply.status), _as_text(reply.detail), _as_text(reply.reference))

    def _headers(self, order: Order, body: bytes) -> dict[str, str]:
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "Countersign",
            "Idempotency-Key": order.key,
            "webhook-id": order.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._webhook.sign(order.key, now, body),
        }
        if not self.deduplicates_for:
            headers["Connection"] = "close"
        return headers


def _parse(response: Response) -> _Reply | None:
    try:
        return _Reply.model_validate(response.json())
    except ValueError:
        return None


def _as_text(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""
