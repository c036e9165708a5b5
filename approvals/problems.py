"""Refusals as HTTP: reads JSON requests, and answers with RFC 9457 problems."""

from http import HTTPStatus
from typing import Any

import orjson
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from approvals import refusals, text
from approvals.operations import rates, room
from audit import alarms, content, log
from audit.proof import kinds

EXPECTED = (refusals.Refusal, alarms.Tampered, content.Erased, OperationalError, InterfaceError)
_RETRY_SECONDS = 2


def read_body(request: HttpRequest) -> Any:
    try:
        return refusals.read_json(request.body)
    except RequestDataTooBig:
        raise too_large() from None


def too_large() -> refusals.TooLarge:
    detail = f"A request body can be at most 1 MB ({settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes)."
    return refusals.TooLarge("too_large", detail)


def json_response(value: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(orjson.dumps(value), content_type, status, headers={"Cache-Control": "no-store"})


def refusal_for(request: HttpRequest, error: Exception, actor: str | None) -> refusals.Refusal:
    """What to tell the caller of an EXPECTED error. A known caller's refused change goes on the record."""
    try:
        if isinstance(error, alarms.Tampered):
            log.record_alarms()
            return refusals.Conflict(
                "alarm", f"An alarm was raised, so nothing was done: {error}. Tell an administrator."
            )
        if isinstance(error, content.Erased):
            return refusals.Gone("erased", str(error))
        if isinstance(error, refusals.Unavailable):  # no fault of the caller's
            return error
        if isinstance(error, refusals.Refusal):
            actor = actor or error.actor
            if (actor or error.subject) and request.method == "POST":
                error = _within_rate(error, actor)
                refusals.record(
                    error,
                    actor=actor or kinds.ANONYMOUS,
                    request=f"POST {request.resolver_match and request.resolver_match.route}",
                )
            return error
    except OperationalError, InterfaceError:
        pass
    room.note_if_database_is_full(error)
    return unavailable()


def _within_rate(refusal: refusals.Refusal, actor: str | None) -> refusals.Refusal:
    """The log is for ever, so no caller may fill it. Each kind is counted apart, so that a flood hides no other."""
    if actor and not isinstance(refusal, refusals.TooMany):
        try:
            rates.REFUSALS.spend(f"{actor} {refusal.kind.name}")
        except refusals.TooMany as too_many:
            too_many.detail += f" This one was refused too: {refusal.detail}"
            return too_many
    return refusal


def unavailable() -> refusals.Unavailable:
    detail = "The console cannot reach its database, or its disk is full. Send the same request again shortly."
    return refusals.Unavailable("unavailable", detail)


def response(refusal: refusals.Refusal) -> HttpResponse:
    problem: dict[str, Any] = {
        "type": f"urn:countersign:problem:{refusal.code}",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
    }
    if isinstance(refusal, refusals.Invalid):
        problem["errors"] = [
            {"field": refusals.field_name(path), "pointer": _pointer(path), "detail": message}
            for path, message in refusal.faults[: refusals.MOST_FAULTS]
        ]
        problem["field"] = problem["errors"][0]["field"]
    elif refusal.status == 409 and refusal.subject:
        problem["proposal"] = refusal.subject
    reply = json_response(problem, refusal.status, "application/problem+json")
    if refusal.status == 401:
        reply["WWW-Authenticate"] = "Bearer"
    return say_when_to_retry(reply, refusal)


def say_when_to_retry(reply: HttpResponse, refusal: refusals.Refusal) -> HttpResponse:
    if refusal.status == 503:
        reply["Retry-After"] = str(_RETRY_SECONDS)
    elif isinstance(refusal, refusals.TooMany):
        reply["Retry-After"] = str(refusal.retry_after)
    return reply


def _pointer(path: tuple[str | int, ...]) -> str:
    return text.line("".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path), 200)
