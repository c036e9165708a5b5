"""Pydantic AI. What is signed is what the tool gets: its arguments after validation and defaults."""

from dataclasses import dataclass, field
from typing import Any, Unpack

from pydantic_ai import ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.exceptions import ToolFailed, UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from countersign import arguments, gating
from countersign.clients import AsyncClient
from countersign.errors import NotRun, Pending
from countersign.gating import Call, Gate, Options

_KIND = "countersign"


@dataclass
class _Gated(WrapperToolset[Any]):
    gate: Gate = field(kw_only=True)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            if tool.tool_def.kind == "external":  # its calls are handed out of the run, and never come to `call_tool`
                raise UserError(f"{name} is an external tool, so it cannot be gated here. Gate it where it runs.")
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call = Call(name, tool_args, _key(name, ctx, tool_args), run=ctx.conversation_id, adopts=True)
        try:
            return await self.gate.arun(call, lambda approved: self.wrapped.call_tool(name, approved, ctx, tool))
        except Pending as pending:
            waiting = pending.proposal
            about = {"id": waiting.id, "summary": waiting.summary, "review_url": waiting.review_url}
            raise ApprovalRequired({_KIND: about}) from None
        except NotRun as why:
            raise ToolFailed(str(why)) from None


def gated(toolset: AbstractToolset[Any], **options: Unpack[Options]) -> AbstractToolset[Any]:
    """Gates every tool of a toolset. A call that has to wait is deferred, unless `timeout` lets it wait in the run."""
    return _Gated(toolset, gate=Gate(**Options(timeout=0) | options))


async def decided(
    requests: DeferredToolRequests, *, timeout: float | None = None, client: AsyncClient | None = None
) -> DeferredToolResults:
    """Waits for the reviewers. The results approve nothing: they send each call back to ask the console."""
    ours = {call: metadata[_KIND]["id"] for call, metadata in requests.metadata.items() if _KIND in metadata}
    await Gate(client).adrive(gating.decisions(ours.values(), timeout))
    return requests.build_results(approvals=dict.fromkeys(ours, True))


def _key(name: str, ctx: RunContext[Any], validated: dict[str, Any]) -> str:
    """Call ids repeat across turns and runs, so the key takes in the response that made the call."""
    for response in reversed(ctx.messages):
        for said in response.tool_calls if isinstance(response, ModelResponse) else ():
            if said.tool_call_id == ctx.tool_call_id:
                made = (response.run_id, response.timestamp, said.tool_call_id)
                return arguments.key_of("pydantic-ai", made, name, said.args_as_dict())
    # Called by another tool, not by the model.
    return arguments.key_of("pydantic-ai", ctx.conversation_id, ctx.tool_call_id, name, validated)
