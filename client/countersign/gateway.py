"""`countersign-mcp NAME`: the console's gateway /mcp/NAME, over standard input and output."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx2
import mcp_types as types
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from countersign.clients import Settings

_UNREACHABLE = "The console could not be reached, or the connection to it broke."


class Bridge:
    """Each request has a connection of its own, so the console can restart at any time between two."""

    def __init__(self, settings: Settings, name: str, wait: float) -> None:
        self._url = f"{settings.url}/mcp/{quote(name, safe='')}?wait={wait}"
        self._headers = {"Authorization": f"Bearer {settings.token}"}
        self._timeout = httpx2.Timeout(10, read=wait + 30)

    async def serve(self) -> None:
        server: Server[Any] = Server("countersign", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        hooks = {"response": [_raise_refusal]}
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=self._timeout, event_hooks=hooks) as self._http,
            stdio_server() as (incoming, outgoing),
        ):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list_tools(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        async with self._console() as console:
            return await console.session.list_tools()

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = types.CallToolRequest(params=types.CallToolRequestParams(name=params.name, arguments=params.arguments))
        progress = context.session.report_progress if "progress_token" in (context.meta or {}) else None
        try:
            async with self._console() as console:
                return await console.session.send_request(call, types.CallToolResult, progress_callback=progress)
        except MCPError as error:
            if error.code == types.INVALID_PARAMS:
                raise
            advice = f"{error.message} To find out how the call stands, make it again with exactly the same arguments."
            return types.CallToolResult(content=[types.TextContent(text=advice)], is_error=True)

    @asynccontextmanager
    async def _console(self) -> AsyncIterator[Client]:
        """Raises a plain MCPError, where the SDK would raise a group."""
        transport = streamable_http_client(self._url, http_client=self._http, max_sse_event_size=None)
        try:
            async with Client(transport, mode="2026-07-28") as console:
                yield console
        except ExceptionGroup as group:
            error: Exception = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, httpx2.RequestError):
                raise MCPError(types.INTERNAL_ERROR, _UNREACHABLE) from None
            raise error from None


async def _raise_refusal(response: httpx2.Response) -> None:
    """The SDK would drop the console's reason, such as that the token has expired."""
    if response.headers.get("Content-Type") == "application/problem+json":
        await response.aread()
        raise MCPError(types.INTERNAL_ERROR, response.json()["detail"])
