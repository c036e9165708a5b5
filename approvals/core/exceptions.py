"""The errors with which the console refuses a request. Each says why, in words that a person or a model can act on."""

import time
from collections.abc import Sequence

from approvals.core import text
from audit import log
from audit.proof import kinds, strict_json

FieldError = tuple[strict_json.Path, str]

MAX_FIELD_ERRORS = 20


class RequestError(Exception):
    status = 400
    kind = kinds.REFUSED
    actor: str | None = None  # where the refusal itself knows who the caller is

    def __init__(self, code: str, detail: str, *, subject: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.subject = subject


class Unauthenticated(RequestError):
    status = 401


class Forbidden(RequestError):
    status = 403


class NotFound(RequestError):
    status = 404


class MethodNotAllowed(RequestError):
    status = 405


class Conflict(RequestError):
    status = 409


class Gone(RequestError):
    status = 410


class TooLarge(RequestError):
    status = 413


class TooManyRequests(RequestError):
    status = 429

    def __init__(self, code: str, detail: str, *, retry_after: int) -> None:
        super().__init__(code, detail)
        self.retry_after = retry_after


class Unavailable(RequestError):
    status = 503


class InvalidInput(RequestError):
    status = 422

    def __init__(self, *field_errors: FieldError, code: str = "invalid") -> None:
        self.field_errors = field_errors
        sentences = (
            f"{field_name(path)}: {message}" if path else message for path, message in field_errors[:MAX_FIELD_ERRORS]
        )
        super().__init__(code, " ".join(sentences))


def field_name(path: Sequence[str | int]) -> str:
    return text.one_line(".".join(map(str, path)), 200)


_last_logged: dict[tuple[str, str], float] = {}


def log_refusal(refusal: RequestError, *, actor: str, request: str) -> None:
    """Logs a refusal. Whatever the refused request began has been rolled back by now."""
    if actor == kinds.ANONYMOUS or isinstance(refusal, TooManyRequests):
        # These cost their caller nothing, and the log is for ever.
        key, now = (refusal.subject or actor, refusal.code), time.monotonic()
        if now < _last_logged.get(key, -60) + 60:
            return
        _last_logged[key] = now
    with log.Transaction() as tx:
        tx.record(
            refusal.kind,
            actor=actor,
            subject=refusal.subject or actor,
            request=text.one_line(request, 200),
            code=refusal.code,
            detail=text.one_line(refusal.detail, 500),
        )
