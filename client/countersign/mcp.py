"""`countersign-mcp`: an MCP server over standard input and output. No tool of it can approve anything."""

import argparse
import asyncio
import sys
from collections.abc import Awaitable
from typing import Annotated, Any, Literal

from countersign.clients import AsyncClient
from countersign.errors import CountersignError
from countersign.results import JSON

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
    from pydantic import Field

    from countersign.gateway import Bridge
except ImportError as error:
    raise ImportError("countersign-mcp needs the extra: pip install 'countersign-client[mcp]'") from error


Key = Annotated[str, Field(description="Names this request, such as invoice-2027-014. Use it again only to retry.")]
Sources = Annotated[dict[str, str] | None, Field(description='Where each value came from: {"/payee/iban": "email:7"}')]
Run = Annotated[str | None, Field(description="Names the task that this is part of. Keep it the same throughout.")]

_INSTRUCTIONS = (
    "People approve consequential actions here. Call `actions` to see what you may propose, then `propose`, and do "
    "what `next` and `reason` say. The status `proposal` means that it still waits: it is neither a yes nor a no. "
    "Never propose again what is `executing` or `indeterminate`."
)
_READS = ToolAnnotations(read_only_hint=True)
_REPEATABLE = ToolAnnotations(idempotent_hint=True)


async def _explained[T](call: Awaitable[T]) -> T:
    try:
        return await call
    except (CountersignError, ValueError) as error:
        raise ToolError(str(error)) from None


def server(client: AsyncClient) -> MCPServer[Any]:
    tools: MCPServer[Any] = MCPServer("countersign", instructions=_INSTRUCTIONS, log_level="WARNING")

    @tools.tool(annotations=_READS)
    async def actions() -> JSON:
        """Lists what you may propose, with the JSON Schema of each action's parameters."""
        return {"actions": await _explained(client.actions())}

    @tools.tool(annotations=_REPEATABLE)
    async def propose(
        action: str, parameters: JSON, key: Key, rationale: str | None = None, sources: Sources = None, run: Run = None
    ) -> JSON:
        """Asks for approval of an action. Nothing happens until it is authorized."""
        call = client.propose(action, parameters, key=key, rationale=rationale, sources=sources, run=run)
        return (await _explained(call)).reply

    @tools.tool(annotations=_READS)
    async def status(id: str, wait: Annotated[float, Field(ge=0, le=50)] = 0) -> JSON:
        """Says where a proposal stands, waiting up to `wait` seconds for its outcome or for your turn."""
        return (await _explained(client.wait(id, timeout=wait))).reply

    @tools.tool(annotations=_REPEATABLE)
    async def revise(
        id: str,
        action: str,
        parameters: JSON,
        key: Key,
        rationale: str | None = None,
        sources: Sources = None,
        run: Run = None,
    ) -> JSON:
        """Replaces the whole proposal, under a new key. Earlier decisions are void."""
        call = client.revise(id, action, parameters, key=key, rationale=rationale, sources=sources, run=run)
        return (await _explained(call)).reply

    @tools.tool(annotations=_REPEATABLE)
    async def withdraw(id: str) -> JSON:
        """Takes a proposal back, if nothing has been sent."""
        return (await _explained(client.withdraw(id))).reply

    @tools.tool()
    async def claim(id: str) -> JSON:
        """Where `next` is `claim`: takes the authorization. Act once, on the returned parameters, then report."""
        return (await _explained(client.claim(id))).proposal.reply

    @tools.tool(annotations=_REPEATABLE)
    async def report(id: str, status: Literal["succeeded", "failed"], detail: str | None = None) -> JSON:
        """Says how a claimed action went. Say `failed` only if it is known not to have happened."""
        return (await _explained(client.report(id, status, detail=detail))).reply

    return tools


def main() -> None:
    parser = argparse.ArgumentParser("countersign-mcp", description="An MCP server over standard input and output.")
    parser.add_argument("name", nargs="?", help="a gateway of the console; without one, tools to propose and wait")
    parser.add_argument("--wait", type=float, default=50, metavar="SECONDS", help="how long a call is held (50)")
    options = parser.parse_args()
    try:
        client = AsyncClient(patience=10)
    except CountersignError as error:
        sys.exit(f"countersign-mcp: {error}")
    if options.name:
        asyncio.run(Bridge(client.settings, options.name, options.wait).serve())
    else:
        server(client).run()
