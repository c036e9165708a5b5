"""Serves /mcp/NAME with the SDK's server. A held call is a task that waits, with no thread and no connection."""

import asyncio
import io
import secrets
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qs

import mcp_types as types
from django.conf import settings
from django.core.exceptions import BadRequest
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from django.utils import timezone
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import methods

from approvals.api import gateway, long_poll
from approvals.core import exceptions, problems, validation
from approvals.core.batching import BatchQueue
from approvals.gateway import calls, queries
from approvals.site.listener import CHANNEL, Listener, Watch
from approvals.site.responses import MAX_PAUSE_SECONDS
from approvals.site.serving import Message, Receive, Send
from audit import keys
from audit.proof.canonical import JSON

DEFAULT_WAIT_SECONDS = 50
_PROGRESS_SECONDS = 5
_FIRST_CHECK_SECONDS = 0.25
_CHUNK_BYTES = 2**18
_NOTICE_SECONDS = 0.05
_SESSION_HEADER = b"mcp-session-id"
_CANCELLED = "cancelled"
_AWAITED = {*gateway.ANSWERED, _CANCELLED}
_INSTRUCTIONS = "Some of these tools wait for a person's approval. If a result says so, do what it tells you."


@dataclass
class Exchange:
    """One HTTP request."""

    request: HttpRequest
    caller: gateway.Caller
    message: JSON
    wait_seconds: float
    watch: Watch
    is_gone: bool = False
    delivering: calls.Waiter | None = None

    @property
    def params(self) -> JSON:
        return params if isinstance(params := self.message.get("params"), dict) else {}

    def cancellation_subject(self, request_id: object) -> str:
        """Earlier revisions cancel with a request of its own, which may reach another web process."""
        session = self.request.META.get("HTTP_MCP_SESSION_ID", "")
        return keys.stable_id("cancel", self.caller.agent, self.caller.action, session, str(request_id))


class McpServer:
    def __init__(self, listener: Listener, is_closing: Callable[[], bool]) -> None:
        self._listener, self._is_closing = listener, is_closing
        self._reads, self._writes = BatchQueue(_step, threads=2), BatchQueue(_step, threads=4)
        server: Server[Any] = Server(
            "countersign",
            version="1",
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda name: None,  # nothing here routes by Mcp-Param headers
        )
        server.middleware.clear()  # its tracing
        self._plain = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        self._streaming = StreamableHTTPSessionManager(server, stateless=True)
        self._started = asyncio.Event()
        self._running = asyncio.create_task(self._run())

    async def _run(self) -> None:
        async with self._plain.run(), self._streaming.run():
            self._started.set()
            await asyncio.Future()

    async def __call__(self, scope: Message, body: bytes, receive: Receive, send: Send) -> None:
        """Raises a RequestError before it has sent anything."""
        await self._started.wait()
        try:
            request = ASGIRequest(scope, io.BytesIO(body))
        except BadRequest, LookupError:
            raise exceptions.RequestError("malformed", "The Content-Type header could not be read.") from None
        exchange = scope["exchange"] = await self._reads(request, _begin, request, body)
        meta = exchange.params.get("_meta")
        manager = self._streaming if isinstance(meta, dict) and "progressToken" in meta else self._plain
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            """Never says that the client has gone, as the SDK would then cancel a call halfway through a step."""
            return unread.pop() if unread else await asyncio.Future[Message]()

        noticing = asyncio.create_task(_notice_disconnect(exchange, receive))
        is_whole = False

        async def relay(message: Any) -> None:
            nonlocal is_whole
            was_there = await _send(exchange, message, send)
            if message.get("body"):  # a stream ends with an empty one, by when a satisfied client may have left
                is_whole = was_there

        try:
            with suppress(TimeoutError):  # the client stopped reading
                await manager.handle_request(scope, replay, relay)
        finally:
            noticing.cancel()
            if exchange.delivering and not is_whole:
                await self._leave(exchange, exchange.delivering, -1)

    async def _list_tools(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        exchange = _exchange_of(context)
        try:
            listed = await self._reads(exchange.request, gateway.list_tools, exchange.caller)
        except exceptions.RequestError as refusal:
            raise MCPError(types.INTERNAL_ERROR, refusal.detail) from None
        usable = [tool for tool in listed if _fits_revision(tool, context.protocol_version)]
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in usable])

    async def _call_tool(self, context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> Any:
        exchange = _exchange_of(context)
        arguments = exchange.params.get("arguments") or {}  # as they were read strictly
        until = timezone.now() + timedelta(seconds=exchange.wait_seconds)
        try:
            with ExitStack() as watches:
                watches.enter_context(
                    self._listener.watch(exchange.cancellation_subject(exchange.message["id"]), exchange.watch)
                )
                opening = gateway.open_call, exchange.caller, params.name, arguments, until
                waiter = await self._writes(exchange.request, *opening)
                watches.enter_context(self._listener.watch(waiter.proposal, exchange.watch))
                result = await self._hold(context, exchange, waiter)
        except calls.UnknownTool as refusal:
            raise MCPError(types.INVALID_PARAMS, refusal.detail) from None
        except exceptions.RequestError as refusal:
            result = gateway.error_result(refusal.detail)
        if context.protocol_version not in types.version.MODERN_PROTOCOL_VERSIONS:
            if not isinstance(result.get("structuredContent"), dict):  # which earlier revisions cannot carry
                result.pop("structuredContent", None)
            return result
        return result | {"resultType": "complete"}

    async def _hold(self, context: ServerRequestContext[Any], exchange: Exchange, waiter: calls.Waiter) -> JSON:
        clock = asyncio.get_running_loop().time
        began, result = clock(), gateway.error_result(problems.unavailable().detail)
        deadline = began + (waiter.until - timezone.now()).total_seconds()
        reports_progress = "progress_token" in (context.meta or {})
        try:
            if waiter.is_on_its_way:
                # This spares a query. It is short, because a quick worker may have finished before the watch began.
                told = await exchange.watch.wait(_AWAITED, min(deadline, began + _FIRST_CHECK_SECONDS))
                exchange.is_gone |= _CANCELLED in told
            while not exchange.is_gone:
                with suppress(exceptions.Unavailable):  # still waiting, as far as anyone knows
                    progress = await self._reads(exchange.request, gateway.check_call, exchange.caller, waiter)
                    result = progress.result
                    if progress.is_answered:
                        exchange.delivering = waiter
                        break
                    if reports_progress and (progress.message or clock() >= began + _PROGRESS_SECONDS):
                        await context.session.report_progress(clock() - began, message=progress.message or None)
                if clock() >= deadline or self._is_closing():
                    break
                wake_at = min(deadline, clock() + _PROGRESS_SECONDS) if reports_progress else deadline
                exchange.is_gone |= _CANCELLED in await exchange.watch.wait(_AWAITED, wake_at)
        finally:
            if not exchange.delivering:
                await self._leave(exchange, waiter, 0)
        return result

    async def _leave(self, exchange: Exchange, waiter: calls.Waiter, delivered: int) -> None:
        with suppress(exceptions.Unavailable):  # its deadline ends its waiting
            await self._reads(exchange.request, gateway.leave, (waiter, delivered))


def _step(request: HttpRequest, function: Callable[..., Any], *arguments: Any) -> Any:
    """Runs in a batch. Every error that is expected comes out as a RequestError, and is logged as the API's are."""
    try:
        return function(*arguments)
    except problems.EXPECTED_ERRORS as error:
        agent = getattr(request, "auth", None)
        raise problems.to_request_error(request, error, agent and agent.id) from None


def _begin(request: HttpRequest, body: bytes) -> Exchange:
    if request.META.get("HTTP_ORIGIN", settings.ORIGIN) != settings.ORIGIN:
        raise exceptions.Forbidden("other_origin", "A page of another site may not call a gateway.")
    caller = gateway.authenticate(request, request.path.removeprefix("/mcp/").removesuffix("/"))
    if request.method != "POST":
        raise exceptions.MethodNotAllowed("wrong_method", "This address takes POST.")
    if int(request.META["CONTENT_LENGTH"]) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise problems.too_large()
    message = validation.read_json(body)
    exchange = Exchange(request, caller, message if isinstance(message, dict) else {}, _wait_seconds(request), Watch())
    if exchange.message.get("method") == "notifications/cancelled":
        queries.notify(CHANNEL, [f"{exchange.cancellation_subject(exchange.params.get('requestId'))} {_CANCELLED}"])
    return exchange


def _wait_seconds(request: HttpRequest) -> float:
    given = parse_qs(request.META["QUERY_STRING"]).get("wait", [DEFAULT_WAIT_SECONDS])[-1]
    with suppress(ValueError):
        if 0 < float(given) <= long_poll.MAX_SECONDS:
            return float(given)
    raise exceptions.InvalidInput((("wait",), f"This is more than 0 seconds, and at most {long_poll.MAX_SECONDS}."))


def _exchange_of(context: ServerRequestContext[Any]) -> Exchange:
    assert context.request
    exchange: Exchange = context.request.scope["exchange"]
    return exchange


def _fits_revision(tool: JSON, version: str) -> bool:
    """One tool that an earlier revision cannot describe must not spoil the list."""
    listing = {"tools": [tool], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    try:
        methods.validate_server_result("tools/list", version, listing)
    except ValueError:
        return False
    return True


async def _notice_disconnect(exchange: Exchange, receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    exchange.is_gone = True
    exchange.watch.tell(_CANCELLED)


async def _send(exchange: Exchange, message: Message, send: Send) -> bool:
    """Whether the client was still there when the last of this message was handed over."""
    if message["type"] == "http.response.start":
        headers = [*message["headers"], (b"cache-control", b"no-store")]
        if exchange.message.get("method") == "initialize":  # it only tells one client's request ids from another's
            headers.append((_SESSION_HEADER, secrets.token_hex(16).encode()))
        await send(message | {"headers": headers})
        return False
    body = message.get("body", b"")
    if len(body) > _CHUNK_BYTES and exchange.delivering:
        # The server takes a chunk when the network has room for it or the client has gone, and tells of that later.
        for start in range(0, len(body) - 1, _CHUNK_BYTES):
            chunk = body[start : min(start + _CHUNK_BYTES, len(body) - 1)]
            async with asyncio.timeout(MAX_PAUSE_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await asyncio.sleep(_NOTICE_SECONDS)
        message = message | {"body": body[-1:]}
    was_there = not exchange.is_gone
    await send(message)
    return was_there
