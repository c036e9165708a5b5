"""Calls the tool that the signed document names, on an MCP server. docs/gateway.md has the contract."""

import json
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

import orjson
import pydantic
from django.conf import settings as django_settings
from mcp import MCPError
from mcp_types import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND

from approvals.actions.gateway_call import TOOL_DIGEST
from approvals.core import confinement, endpoints, text
from approvals.core.confinement import programs
from approvals.execution.executors import base, rest
from approvals.execution.executors.base import Answer, Order, Outcome
from approvals.gateway.models import definition_digest
from approvals.gateway.results import RAN_WITH_ERROR
from approvals.gateway.upstream.base import MAX_RESULT_BYTES, TOO_LARGE, Connection, NoReply, NotSent
from approvals.gateway.upstream.http import HttpConnection
from approvals.gateway.upstream.redaction import Redaction
from approvals.gateway.upstream.session import Session
from approvals.gateway.upstream.sessions import Sessions
from approvals.gateway.upstream.stdio import StdioConnection
from approvals.policy.schema import Duration
from audit import keys
from audit.proof.canonical import JSON

HOMES = "mcp-homes"  # in the data folder
_NOT_RUN = (INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS)

Argument = Annotated[str, pydantic.Field(pattern=r"^[^\x00]*$")]


class Settings(base.Settings):
    timeout: Duration = pydantic.Field(timedelta(seconds=60), le=timedelta(minutes=3))
    calls_at_once: int = pydantic.Field(64, ge=1, le=256)
    url: Annotated[str, pydantic.AfterValidator(endpoints.validate_url)] | None = None
    headers: rest.Headers = pydantic.Field({}, repr=False)
    command: list[Argument] | None = pydantic.Field(None, min_length=1, repr=False)
    env: dict[Annotated[str, pydantic.Field(pattern=r"^[^=\x00]+$")], Argument] = pydantic.Field({}, repr=False)
    cwd: Argument | None = None

    @pydantic.model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.url or self.headers) == bool(self.command or self.env or self.cwd) or not (
            self.url or self.command
        ):
            raise ValueError("Give a url with any headers, or a command with any env and cwd")
        return self


def build(settings: Settings) -> McpExecutor:
    return McpExecutor(settings)


class McpExecutor(base.Executor):
    is_gateway = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings, self._redact = settings, Redaction(settings.headers, settings.env)
        # A command's arguments may hold a secret.
        self.endpoint = settings.url or f"command:{Path((settings.command or [''])[0]).name}"
        self.sessions = Sessions(lambda agent: Session(self._connect(agent), self._seconds, self._redact))

    @property
    def lease(self) -> timedelta:
        """Starting the server and listing its tools can take as long as the call."""
        return self.timeout * 2.5

    @property
    def _seconds(self) -> float:
        return self.timeout.total_seconds()

    def send(self, order: Order) -> Answer:
        document, began = orjson.loads(order.document), time.monotonic()
        agent, name = document["proposer"], document["parameters"]["tool"]
        try:
            with self.sessions.use(agent) as session:
                if time.monotonic() > began + self._seconds:
                    return _not_sent("The server took too long to start.")
                if definition_digest(session.definitions.get(name, "")) == document["target"].get(TOOL_DIGEST):
                    return self._call(session, document)
                if session.definitions != self.sessions.definitions:  # it is an older process than the newest
                    self.sessions.retire(agent, session)
                return _not_sent("The server has changed this tool since administrators accepted it.")
        except NoReply as error:
            return _not_sent(str(error))

    def describe_problem(self, error: NoReply) -> str:
        """For administrators, with what the server last wrote to its standard error."""
        last_words = self._redact.credentials.remove_from_message(self.sessions.last_words)
        return text.one_line(f"{error} {' '.join(last_words.split())[-500:]}".strip(), 800)

    def _call(self, session: Session, document: JSON) -> Answer:
        try:
            result = session.call(document["parameters"]["tool"], document["parameters"]["arguments"])
        except NotSent as error:
            return _not_sent(str(error))
        except NoReply as error:
            return Answer(Outcome.UNKNOWN, str(error))
        except MCPError as error:
            outcome = Outcome.FAILED if error.code in _NOT_RUN else Outcome.UNKNOWN
            reply = {"error": error.error.model_dump(exclude_none=True)}
            return self._answer(outcome, f"The server answered with the error {error.code}.", reply)
        except ValueError:
            return Answer(Outcome.UNKNOWN, "The server's reply is not a valid result.")
        if result.get("resultType", "complete") != "complete":
            return Answer(Outcome.UNKNOWN, "The server asked for more input, which the gateway cannot give.")
        if not result.get("isError"):
            return self._answer(Outcome.SUCCEEDED, "", {"result": result})
        outcome = Outcome.UNKNOWN if "payment" in document["target"] else Outcome.SUCCEEDED
        return self._answer(outcome, RAN_WITH_ERROR, {"result": result})

    def _answer(self, outcome: Outcome, detail: str, reply: JSON) -> Answer:
        try:
            cleaned = {key: self._redact(value) for key, value in reply.items()}
            raw = json.dumps(cleaned, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        except ValueError, RecursionError:
            return Answer(Outcome.UNKNOWN, "The server's reply is not valid JSON, or is nested too deeply.")
        if len(encoded := raw.encode(errors="replace")) > MAX_RESULT_BYTES + 1024:
            return Answer(Outcome.UNKNOWN, TOO_LARGE)
        return Answer(outcome, detail, reply=encoded)

    def _connect(self, agent: str) -> Connection:
        settings = self._settings
        if not settings.command:
            return HttpConnection(self.endpoint, settings.headers, self.timeout)
        server = keys.stable_id("home", settings.command, settings.env)[:16]
        home = Path(django_settings.DATA_DIR) / HOMES / f"{server}-{agent}"
        try:
            return StdioConnection(programs.start(settings.command, settings.env, home=home, cwd=settings.cwd))
        except (OSError, confinement.Unavailable) as error:
            raise NotSent(f"The server could not be started. {error}") from None


def _not_sent(why: str) -> Answer:
    """It is never tried again, as its caller may have left by then."""
    return Answer(Outcome.REFUSED, f"Nothing was sent. {why}")
