"""An MCP server of the 2026-07-28 revision that costs next to nothing, and counts the calls about each order.

python -m bench.mcp_stub PORT
"""

import asyncio
import sys
from collections import Counter
from typing import Any

from aiohttp import web

VERSION = "2026-07-28"
MISHAPS = ("refuse", "complain", "crash", "drop", "delay")  # what the argument `then` can ask for

_SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}, "cents": {"type": "integer"}}}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_FIXED = {
    "server/discover": {"supportedVersions": [VERSION], "capabilities": {"tools": {}}, **_UNCACHED},
    "tools/list": {
        "tools": [
            {"name": "lookup", "inputSchema": _SCHEMA, "annotations": {"readOnlyHint": True}},
            {"name": "note", "inputSchema": _SCHEMA},
            {"name": "refund", "inputSchema": _SCHEMA},
        ],
        **_UNCACHED,
    },
}
_ran = Counter[str]()


def request(tool: str, arguments: dict[str, Any], id: int = 1) -> tuple[dict[str, Any], dict[str, str]]:
    """The body and the headers of a call."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    }
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": VERSION}
    headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}, headers


async def _answer(incoming: web.Request) -> web.Response:
    message = await incoming.json()
    reply: dict[str, Any] = {"jsonrpc": "2.0", "id": message["id"]}
    if not (result := _FIXED.get(message["method"])):
        arguments = message["params"]["arguments"]
        mishap = arguments.get("then")
        _ran[arguments["order"]] += mishap != "refuse"
        if mishap in ("refuse", "crash"):
            return web.json_response(
                reply | {"error": {"code": -32602 if mishap == "refuse" else -32603, "message": "No"}}
            )
        if mishap == "drop" and incoming.transport:
            incoming.transport.abort()
        if mishap == "delay":
            await asyncio.sleep(3)
        result = {"content": [{"type": "text", "text": f"done {arguments['order']}"}], "isError": mishap == "complain"}
    return web.json_response(reply | {"result": result | {"resultType": "complete"}})


async def _ledger(_: web.Request) -> web.Response:
    return web.json_response(+_ran)


if __name__ == "__main__":
    application = web.Application()
    application.add_routes([web.post("/mcp", _answer), web.get("/ledger", _ledger)])
    web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
