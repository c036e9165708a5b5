"""Refusals as HTTP: reads JSON requests, and answers with RFC 9457 problems."""

from http import HTTPStatus
from typing import Any

import orjson
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from approvals.core import disk_space, exceptions, rate_limits, refusal_log, text, validation
from audit import alarms, content, log, sql, stores
from audit.file_locks import LockTimeout
from audit.proof import kinds

EXPECTED_ERRORS = (
    exceptions.RequestError,
    alarms.Tampered,
    content.Erased,
    OperationalError,
    InterfaceError,
    LockTimeout,
    stores.StoreUnavailable,
)
_RETRY_SECONDS = 2


def read_body(request: HttpRequest) -> Any:
    try:
        return validation.read_json(request.body)
    except RequestDataTooBig:
        raise too_large() from None


def too_large() -> exceptions.TooLarge:
    detail = f"A request body can be at most 1 MB ({settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes)."
    return exceptions.TooLarge("too_large", detail)


def json_response(value: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(orjson.dumps(value), content_type, status, headers={"Cache-Control": "no-store"})


def to_request_error(request: HttpRequest, error: Exception, actor: str | None) -> exceptions.RequestError:
    """What to tell the caller of one of EXPECTED_ERRORS. A known caller's refused POST is logged."""
    try:
        if isinstance(error, alarms.Tampered):
            log.record_alarms()
            return exceptions.Conflict(
                "alarm", f"An alarm was raised, so nothing was done: {error}. Tell an administrator."
            )
        if isinstance(error, content.Erased):
            return exceptions.Gone("erased", str(error))
        if isinstance(error, exceptions.Unavailable):  # no fault of the caller's
            return error
        if isinstance(error, exceptions.RequestError):
            actor = actor or error.actor
            if (actor or error.subject) and request.method == "POST":
                error = _apply_refusal_limit(error, actor)
                refusal_log.log_refusal(
                    error,
                    actor=actor or kinds.ANONYMOUS,
                    request=f"POST {request.resolver_match and request.resolver_match.route}",
                )
            return error
    except OperationalError, InterfaceError:
        pass
    if isinstance(error, LockTimeout) or sql.is_lock_timeout(error):
        return busy()
    if isinstance(error, stores.StoreUnavailable):
        detail = "The console cannot reach its state store. Send the same request again shortly."
        return exceptions.Unavailable("unavailable", detail)
    disk_space.record_if_database_is_full(error)
    return unavailable()


def _apply_refusal_limit(refusal: exceptions.RequestError, actor: str | None) -> exceptions.RequestError:
    """The log is for ever, so no caller may fill it. Each kind is counted apart, so that a flood hides no other."""
    if actor and not isinstance(refusal, exceptions.TooManyRequests):
        try:
            rate_limits.REFUSALS.spend(f"{actor} {refusal.kind.name}")
        except exceptions.TooManyRequests as too_many:
            too_many.detail += f" This one was refused too: {refusal.detail}"
            return too_many
    return refusal


def busy() -> exceptions.Unavailable:
    detail = "Other work holds something that this needs. Send the same request again shortly."
    return exceptions.Unavailable("unavailable", detail)


def unavailable() -> exceptions.Unavailable:
    detail = "The console cannot reach its database, or its disk is full. Send the same request again shortly."
    return exceptions.Unavailable("unavailable", detail)


def response(refusal: exceptions.RequestError) -> HttpResponse:
    problem: dict[str, Any] = {
        "type": f"urn:countersign:problem:{refusal.code}",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
    }
    if isinstance(refusal, exceptions.InvalidInput):
        problem["errors"] = [
            {"field": exceptions.field_name(path), "pointer": _pointer(path), "detail": message}
            for path, message in refusal.field_errors[: exceptions.MAX_FIELD_ERRORS]
        ]
        problem["field"] = problem["errors"][0]["field"]
    elif refusal.status == 409 and refusal.subject:
        problem["proposal"] = refusal.subject
    reply = json_response(problem, refusal.status, "application/problem+json")
    if refusal.status == 401:
        reply["WWW-Authenticate"] = "Bearer"
    return add_retry_after(reply, refusal)


def add_retry_after(reply: HttpResponse, refusal: exceptions.RequestError) -> HttpResponse:
    if refusal.status == 503:
        reply["Retry-After"] = str(_RETRY_SECONDS)
    elif isinstance(refusal, exceptions.TooManyRequests):
        reply["Retry-After"] = str(refusal.retry_after)
    return reply


def _pointer(path: tuple[str | int, ...]) -> str:
    return text.one_line("".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path), 200)
