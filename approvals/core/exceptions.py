"""The errors with which the console refuses a request. Each says why, in words that a person or a model can act on."""

from collections.abc import Sequence

from approvals.core import text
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
