"""One agent's session with a server. The SDK's client speaks the protocol, over a `Connection`."""

import itertools
import json
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, cast

import mcp_types as types
from mcp import ClientSession, MCPError
from mcp.client._probe import negotiate_auto
from mcp.shared.dispatcher import CallOptions, Dispatcher
from pydantic import RootModel

from approvals.gateway.upstream.base import Connection, NoReply, NotSent
from audit.proof.canonical import JSON

MAX_TOOLS = 500
MAX_DEFINITIONS_BYTES = 2 * 2**20
MAX_NAME_LENGTH = 128

_Unchanged = RootModel[JSON]
_CLIENT = types.Implementation(name="countersign", version="1")


class Session:
    def __init__(self, connection: Connection, seconds: float, clean: Callable[[Any], Any]) -> None:
        """`clean` removes credentials from a JSON value."""
        self.connection, self._seconds, self._clean = connection, seconds, clean
        dispatcher = cast("Dispatcher[Any]", _BlockingDispatcher(connection, seconds))
        self._client = ClientSession(dispatcher=dispatcher, client_info=_CLIENT)
        self._listing = threading.Lock()
        self._listed_at = float("-inf")
        self.definitions: dict[str, str] = {}  # of its tools, by name
        self.users = 0
        self.used_at = time.monotonic()

    def refresh_tools(self, max_age: float, *, probe: bool) -> bool:
        """Whether this is their first listing, or they differ from the last. Raises NoReply.

        A new session begins with `initialize`, unless `probe` finds that the server speaks a later revision.
        """
        if not self._listing.acquire(timeout=self._seconds):
            raise NotSent("The server did not list its tools in time.")
        try:
            if time.monotonic() < self._listed_at + max_age and not self.connection.tools_changed:
                return False
            self.connection.tools_changed, is_first = False, not self._client.protocol_version
            self._listed_at = float("-inf")
            if is_first:
                _finish(negotiate_auto(self._client) if probe else self._client.initialize())
            before, self.definitions = self.definitions, self._list_tools()
            self._listed_at = time.monotonic()
            return is_first or before != self.definitions
        except MCPError as error:
            raise NoReply(f"The server would not list its tools: error {error.code}.") from None
        except ValueError, RuntimeError:
            raise NoReply("The server's greeting or its list of tools is not valid MCP.") from None
        finally:
            self._listing.release()

    def call(self, name: str, arguments: JSON) -> JSON:
        """The result. Raises MCPError for the server's error, NoReply, or ValueError for a reply that is not valid."""
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=name, arguments=arguments))
        return _finish(self._client.send_request(request, _Unchanged)).root

    def _list_tools(self) -> dict[str, str]:
        definitions: dict[str, str] = {}
        cursor = None
        for _ in range(MAX_TOOLS):
            page = _finish(self._client.list_tools(params=types.PaginatedRequestParams(cursor=cursor)))
            for tool in page.tools:
                if tool.name.isprintable() and 0 < len(tool.name) <= MAX_NAME_LENGTH:
                    fields = self._clean(tool.model_dump(mode="json", by_alias=True, exclude_none=True))
                    definitions[tool.name] = json.dumps(fields, indent=2, sort_keys=True, ensure_ascii=False)
            if len(definitions) > MAX_TOOLS or sum(map(len, definitions.values())) > MAX_DEFINITIONS_BYTES:
                break
            if not (cursor := page.next_cursor):
                return definitions
        raise NoReply(f"The server lists more than {MAX_TOOLS} tools, or more than 2 MB of them.")


class _BlockingDispatcher:
    """What `ClientSession` sends through. It waits in the calling thread, as every executor does."""

    def __init__(self, connection: Connection, seconds: float) -> None:
        self._connection, self._seconds, self._ids = connection, seconds, itertools.count(1)

    async def send_raw_request(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions) -> JSON:
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params or {}}
        seconds = min(opts.get("timeout", self._seconds), self._seconds)
        try:
            reply = self._connection.request(message, opts.get("headers", {}), seconds)
        except NoReply as error:
            if method != "server/discover" or isinstance(error, NotSent):
                raise
            raise MCPError(types.METHOD_NOT_FOUND, str(error)) from None  # an earlier revision may ignore it
        if "error" in reply:
            raise MCPError.from_error_data(types.ErrorData.model_validate(reply["error"], strict=True))
        return _Unchanged(reply["result"]).root

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions) -> None:
        self._connection.notify({"jsonrpc": "2.0", "method": method, "params": params or {}}, opts.get("headers", {}))


def _finish[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine of the SDK's. It needs no event loop, because the dispatcher blocks instead of yielding."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast("T", finished.value)
    raise RuntimeError("The MCP client waited for an event loop.")
