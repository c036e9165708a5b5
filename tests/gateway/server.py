"""A small MCP server on the official SDK. Run as a script, it speaks over standard input and output."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.stdio import stdio_server


def tool(name, properties=None, *, read_only=False, description="A tool"):
    schema = {"type": "object", "properties": properties or {}, "required": [*(properties or {})]}
    annotations = types.ToolAnnotations(read_only_hint=True) if read_only else None
    return types.Tool(name=name, description=description, input_schema=schema, annotations=annotations)


def text(said, **rest):
    return types.CallToolResult(content=[types.TextContent(text=said)], **rest)


class Shop:
    def __init__(self):
        self.server = Server("shop", on_list_tools=self._list, on_call_tool=self._call)
        self.reset()

    def reset(self):
        self.calls = []
        self.tools = [
            tool("look", read_only=True),
            tool("write", {"text": {"type": "string"}}),
            tool("refund", {"order": {"type": "string"}, "cents": {"type": "integer"}}),
        ]

    async def _list(self, context, params):
        return types.ListToolsResult(tools=self.tools)

    async def _call(self, context, params):
        """The argument `then` makes any tool misbehave, or tell of its surroundings."""
        given = params.arguments or {}
        self.calls.append((params.name, given))
        match given.get("then"):
            case "complain":
                return text("No such order", is_error=True)
            case "raise":
                raise MCPError(given["code"], "Not today")
            case "sleep":
                await anyio.sleep(given["seconds"])
            case "swell":
                return text("x" * given["bytes"])
            case "die":
                os._exit(1)
            case "echo":
                return text(
                    f"Got {context.request.headers['authorization']}", structured_content={"n": 2**64, "no": None}
                )
            case "inspect":
                return text(json.dumps({"env": dict(os.environ), "could": [*filter(_can_use, given["paths"])]}))
        return text(f"done {len(self.calls)}")


def _can_use(path):
    try:
        if Path(path).is_socket():
            socket.socket(socket.AF_UNIX).connect(path)
        else:
            Path(path).read_bytes()
    except PermissionError:
        return False
    return True


async def _serve_stdio():
    server = Shop().server
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    print("Starting the shop", file=sys.stderr)
    anyio.run(_serve_stdio)
