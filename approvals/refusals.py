"""The ways in which the console says no. Each says why, in words that a person or a model can act on."""

import time
from collections.abc import Sequence
from typing import Any

import pydantic

from approvals import text
from audit import log
from audit.proof import kinds, strict

Fault = tuple[strict.Path, str]

MOST_FAULTS = 20


class Refusal(Exception):
    status = 400
    kind = kinds.REFUSED
    actor: str | None = None  # where the refusal itself knows who the caller is

    def __init__(self, code: str, detail: str, *, subject: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.subject = subject


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class WrongMethod(Refusal):
    status = 405


class Conflict(Refusal):
    status = 409


class Gone(Refusal):
    status = 410


class TooLarge(Refusal):
    status = 413


class TooMany(Refusal):
    status = 429

    def __init__(self, code: str, detail: str, *, retry_after: int) -> None:
        super().__init__(code, detail)
        self.retry_after = retry_after


class Unavailable(Refusal):
    status = 503


class Invalid(Refusal):
    status = 422

    def __init__(self, *faults: Fault, code: str = "invalid") -> None:
        self.faults = faults
        sentences = (f"{field_name(path)}: {message}" if path else message for path, message in faults[:MOST_FAULTS])
        super().__init__(code, " ".join(sentences))


def field_name(path: Sequence[str | int]) -> str:
    return text.line(".".join(map(str, path)), 200)


_last_logged: dict[tuple[str, str], float] = {}


def record(refusal: Refusal, *, actor: str, request: str) -> None:
    """Logs a refusal. Whatever the refused request began has been rolled back by now."""
    if actor == kinds.ANONYMOUS or isinstance(refusal, TooMany):
        # These cost their caller nothing, and the log is for ever.
        key, now = (refusal.subject or actor, refusal.code), time.monotonic()
        if now < _last_logged.get(key, -60) + 60:
            return
        _last_logged[key] = now
    with log.Transaction() as transaction:
        transaction.record(
            refusal.kind,
            actor=actor,
            subject=refusal.subject or actor,
            request=text.line(request, 200),
            code=refusal.code,
            detail=text.line(refusal.detail, 500),
        )


class Schema(pydantic.BaseModel):
    """Input is taken as it is: no unknown keys, and no type turned into another."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True)


UNKNOWN_KEY = "This key is not known here. Remove it."
_PLAIN_WORDS = {
    "extra_forbidden": UNKNOWN_KEY,
    "missing": "This is required.",
    "model_type": "This must be a JSON object.",
    "dict_type": "This must be a JSON object.",
}


def faults_of(error: pydantic.ValidationError, at: strict.Path = ()) -> list[Fault]:
    return [
        (
            (*at, *fault["loc"]),
            _PLAIN_WORDS.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").rstrip(".") + ".",
        )
        for fault in error.errors(include_url=False, include_input=False, include_context=False)
    ]


def validate[Model: pydantic.BaseModel](schema: type[Model], data: Any, at: strict.Path = ()) -> Model:
    try:
        return schema.model_validate(data)
    except pydantic.ValidationError as error:
        raise Invalid(*faults_of(error, at)) from None


def read_json(raw: bytes) -> Any:
    try:
        return strict.loads(raw)
    except strict.MalformedJSON as error:
        raise Refusal("malformed", str(error)) from None
    except strict.InvalidJSON as error:
        raise Invalid((error.path, str(error))) from None
