"""Sends the request that is in the signed document to any REST API. docs/rest.md has the contract."""

import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode

import pydantic
from django.utils import timezone
from urllib3.util import parse_url

from approvals.actions import requests
from approvals.core import endpoints
from approvals.execution.executors import base
from approvals.execution.executors.base import Answer, Order, Outcome
from approvals.execution.executors.credentials import Credentials
from approvals.execution.executors.transport import NoResponse, Response, Transport
from approvals.policy.response_conditions import Reading
from approvals.policy.schema import Duration
from audit.proof import canonical
from audit.proof.canonical import JSON

MAX_BODY_BYTES = 1024 * 1024  # a look-up may be a page of a list
_MAX_MESSAGE_LENGTH = 2000
_NOT_AUTHORIZED = (401, 403)
_NOT_ACCEPTED = (400, 404, 422)
_CONDITIONS = (Outcome.SUCCEEDED, Outcome.PENDING, Outcome.FAILED, Outcome.NOT_RECEIVED, Outcome.RETURNED)
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding", "idempotency-key")
_PRECONDITION_FAILED = "This attempt was not made, as the check before it did not pass."
_MESSAGE_KEYS = ("error", "errors", "message", "detail", "title")


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("This is not the name of a header")
    if name.lower() in _OWN_HEADERS:
        raise ValueError("The worker sets this header itself")
    return name


def _header_value(value: str) -> str:
    if not re.fullmatch(r"[ -~]+", value.strip()):
        raise ValueError("A header's value is one line of printable ASCII")
    return value.strip()


Headers = dict[
    Annotated[str, pydantic.AfterValidator(_header_name)], Annotated[str, pydantic.AfterValidator(_header_value)]
]


class Settings(base.Settings):
    url: Annotated[str, pydantic.AfterValidator(endpoints.validate_url)]
    headers: Headers = pydantic.Field({}, repr=False)
    deduplicates_for: Duration | None = None


def build(settings: Settings) -> RestExecutor:
    return RestExecutor(settings)


class RestExecutor(base.Executor):
    sends_requests = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.endpoint, self.deduplicates_for = settings.url, settings.deduplicates_for
        self._prefix = (parse_url(settings.url).path or "").rstrip("/")
        self._headers, self._credentials = settings.headers, Credentials(settings.headers)
        # A kept connection can close just as an order goes out, and not every API can say that it never got one.
        transport = partial(Transport, settings.url, max_body_bytes=MAX_BODY_BYTES, keeps_connections=False)
        self._transport = transport(self.timeout)
        self._precondition_transport = transport(self.timeout / 3)  # so that both calls fit into one lease

    def send(self, order: Order) -> Answer:
        request = order.request
        if "only_if" in request and (refusal := self._check_precondition(request["only_if"], order)):
            return refusal
        body, content_type = _body_of(request)
        headers = {**self._headers, "Idempotency-Key": order.key}
        if content_type and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = content_type
        try:
            response = self._transport.request(request["method"], self._prefix + request["path"], headers, body)
        except NoResponse as error:
            return error.answer
        if response.status // 100 == 2:
            return self._read(response, request, order)
        is_refusal = response.status in (*_NOT_AUTHORIZED, *_NOT_ACCEPTED)
        return Answer(Outcome.REFUSED if is_refusal else Outcome.UNKNOWN, self._describe(response))

    def can_ask_about(self, order: Order) -> bool:
        return _look_up_path(order) is not None

    def look_up(self, order: Order) -> Answer:
        look_up = order.request["look_up"]
        try:
            response = self._transport.request("GET", f"{self._prefix}{_look_up_path(order)}", self._headers, None)
        except NoResponse as error:
            return error.answer
        if response.status // 100 != 2:
            is_about_this_order = response.status in (*_NOT_ACCEPTED, 410)
            return Answer(Outcome.NO_NEWS if is_about_this_order else Outcome.UNKNOWN, self._describe(response))
        return self._read(response, look_up, order, is_look_up=True)

    def _check_precondition(self, only_if: JSON, order: Order) -> Answer | None:
        """None if the request may be sent."""
        try:
            response = self._precondition_transport.request("GET", self._prefix + only_if["path"], self._headers, None)
        except NoResponse as error:
            return Answer(Outcome.UNSENT, error.answer.detail)
        if response.status in (*_NOT_AUTHORIZED, *_NOT_ACCEPTED):
            return Answer(Outcome.REFUSED, f"{_PRECONDITION_FAILED} {self._describe(response)}")
        if response.status // 100 != 2:
            return Answer(Outcome.UNSENT, self._describe(response))
        reading = Reading(_parts_of(response), order.key)
        if not reading.holds(only_if["holds"]):
            return Answer(Outcome.REFUSED, f"{_PRECONDITION_FAILED} {self._detail(reading, only_if)}")
        return Answer(Outcome.UNSENT, base.OUT_OF_TIME) if timezone.now() >= order.not_after else None

    def _detail(self, reading: Reading, expressions: JSON) -> str:
        return self._credentials.remove_from_message(reading.text(expressions.get("detail"))[:_MAX_MESSAGE_LENGTH])

    def _read(self, response: Response, expressions: JSON, order: Order, *, is_look_up: bool = False) -> Answer:
        parts = _parts_of(response)
        reading = Reading(parts, order.key)
        holding = [each for each in _CONDITIONS if each in expressions and reading.holds(expressions[each])]
        reference = self._credentials.remove_from_id(reading.text(expressions.get("reference")))
        detail = self._detail(reading, expressions)
        if len(holding) == 1:
            return Answer(holding[0], detail, reference)
        if holding:
            return Answer(Outcome.UNCLEAR, f"The service's answer fits {' and '.join(holding)}. {detail}", reference)
        if "body" not in parts:
            return Answer(Outcome.UNKNOWN, "The service's answer could not be read.", reference)
        # A look-up with no condition for pending cannot tell an order that is under way from one that went wrong.
        outcome = Outcome.NO_NEWS if is_look_up and Outcome.PENDING not in expressions else Outcome.UNCLEAR
        return Answer(outcome, f"The service's answer fits none of the conditions. {detail}", reference)

    def _describe(self, response: Response) -> str:
        message = ""
        if response.status in _NOT_ACCEPTED:  # any other error's text is about the credentials or the target's insides
            with suppress(ValueError):
                message = self._credentials.remove_from_message(_message_in(response.json())[:_MAX_MESSAGE_LENGTH])
        return f"The service answered with HTTP status {response.status}. {message}".strip()


def _parts_of(response: Response) -> JSON:
    """As conditions read it."""
    parts: JSON = {"status": response.status, "headers": response.headers}
    with suppress(ValueError):
        parts["body"] = response.json()
    return parts


def _body_of(request: JSON) -> tuple[bytes | None, str]:
    if "json" in request:
        return canonical.dumps(request["json"]), "application/json"
    if "form" in request:
        return urlencode(request["form"]).encode(), "application/x-www-form-urlencoded"
    return None, ""


def _look_up_path(order: Order) -> str | None:
    look_up = order.request.get("look_up")
    return requests.with_reference(look_up["path"], order.reference) if look_up else None


def _message_in(error: Any) -> str:
    """The sentence in an error's body, from where APIs commonly put it."""
    if isinstance(error, list):
        return _message_in(error[0]) if error else ""
    if isinstance(error, dict):
        return next(filter(None, (_message_in(error.get(key)) for key in _MESSAGE_KEYS)), "")
    return error.encode(errors="replace").decode() if isinstance(error, str) else ""
