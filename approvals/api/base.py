"""What every call shares: the bearer token, the idempotency key, and errors as problems."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import NinjaAPI, errors
from ninja.security.base import AuthBase
from pydantic import BaseModel

from approvals.core import disk_space, exceptions, problems, rate_limits
from approvals.identity import agents, authority, directory, token_use
from approvals.identity.models import Agent
from audit.proof.canonical import JSON

MAX_KEY_LENGTH = 255
_ALLOWED_ON_FULL_DISK = ("/withdraw", "/outcome")

Handler = Callable[[HttpRequest], HttpResponseBase]


class AgentRequest(HttpRequest):
    auth: Agent
    version: authority.Version


class Bearer(AuthBase):
    openapi_type = "http"
    openapi_scheme = "bearer"

    def __call__(self, request: HttpRequest) -> Agent:
        version = request.__dict__["version"] = authority.batched_version()
        known = directory.at(version)
        try:
            token = agents.live_token(request.META.get("HTTP_AUTHORIZATION", ""), known)
        except exceptions.Unauthenticated:
            rate_limits.ANONYMOUS.spend(rate_limits.client_address(request))
            raise
        agent = known.agents[token.agent_id]
        rate_limits.AGENTS.spend(agent.id)
        token_use.record(token.id)
        if request.method == "POST" and not request.path.endswith(_ALLOWED_ON_FULL_DISK):
            disk_space.require_space()
        return agent


def open_to_anyone(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    def counted(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            rate_limits.ANONYMOUS.spend(rate_limits.client_address(request))
        except exceptions.TooManyRequests as too_many:
            return problems.response(too_many)
        return view(request, **arguments)

    return counted


def idempotency_key(request: HttpRequest) -> str:
    key: str = request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip()
    if not 0 < len(key) <= MAX_KEY_LENGTH:
        detail = (
            f"Send an Idempotency-Key header of 1 to {MAX_KEY_LENGTH} characters: "
            "a new one for each new request, and the same one when you repeat a request."
        )
        raise exceptions.RequestError("no_idempotency_key", detail)
    return key


def normalise_key(key: object, field: str) -> str:
    """A key from a body or a query, spelt as it would have arrived in the header."""
    spelt = key.encode().decode("latin-1").strip() if isinstance(key, str) else ""
    if not 0 < len(spelt) <= MAX_KEY_LENGTH:
        raise exceptions.InvalidInput(((field,), f"Give a key of 1 to {MAX_KEY_LENGTH} characters."))
    return spelt


def openapi_body(body: type[BaseModel] | None = None, *, key: bool = False) -> JSON:
    """Describes, for OpenAPI, what a view reads by itself so that nothing is lost in parsing."""
    described: JSON = {}
    if body:
        schema = _inlined(schema := body.model_json_schema(), schema.pop("$defs", {}))
        described["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    if key:
        schema = {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH}
        described["parameters"] = [{"in": "header", "name": "Idempotency-Key", "required": True, "schema": schema}]
    return described


def _inlined(schema: Any, definitions: JSON) -> Any:
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items()}


def as_problems(get_response: Handler) -> Handler:
    """ninja answers a wrong method by itself, and not as a problem."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if response.status_code == exceptions.MethodNotAllowed.status:
            allowed = response["Allow"]
            response = problems.response(exceptions.MethodNotAllowed("wrong_method", f"This address takes {allowed}."))
            response["Allow"] = allowed
        return response

    return respond


class AgentAPI(NinjaAPI):
    def on_exception(self, request: HttpRequest, exc: Exception) -> HttpResponse:  # type: ignore[override]
        if isinstance(exc, errors.ValidationError):
            exc = exceptions.InvalidInput(*((tuple(error["loc"][1:]), f"{error['msg']}.") for error in exc.errors))
        if not isinstance(exc, problems.EXPECTED_ERRORS):
            raise exc
        agent = getattr(request, "auth", None)
        return problems.response(problems.to_request_error(request, exc, agent and agent.id))

    def get_openapi_schema(self, **options: Any) -> Any:
        schema = super().get_openapi_schema(**options)
        for path in schema["paths"].values():
            for operation in path.values():
                responses = operation["responses"]
                problem = {"application/problem+json": responses.pop(400)["content"]["application/json"]}
                responses["default"] = {"description": "An RFC 9457 problem", "content": problem}
        return schema
