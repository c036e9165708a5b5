"""Pydantic AI. What is signed is what the tool gets: its arguments after validation and defaults."""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from pydantic_ai import ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.exceptions import ToolFailed, UserError
from pydantic_ai.messages import ModelResponse, ToolReturn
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
        return {name: _without_own_approval(tool) for name, tool in tools.items()}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        key = _key(name, ctx, tool_args)
        call = Call(name, tool_args, key, run=ctx.conversation_id, adopts=True)
        try:
            result = await self.gate.arun(call, lambda approved: self.wrapped.call_tool(name, approved, ctx, tool))
        except Pending as pending:
            waiting = pending.proposal
            about = {"id": waiting.id, "summary": waiting.summary, "review_url": waiting.review_url, "key": key}
            raise ApprovalRequired({_KIND: about}) from None
        except NotRun as why:
            raise ToolFailed(str(why)) from None
        return _with_notice(result, call.revision_notice) if call.revision_notice else result


def _without_own_approval(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    """With `requires_approval`, the run would stop before the call is proposed. The console's approval replaces it."""
    return (
        replace(tool, tool_def=replace(tool.tool_def, kind="function")) if tool.tool_def.kind == "unapproved" else tool
    )


def _with_notice(result: Any, notice: str) -> ToolReturn[Any]:
    returned = result if isinstance(result, ToolReturn) else ToolReturn(result)
    content = [returned.content] if isinstance(returned.content, str) else returned.content or []
    return replace(returned, content=[notice, *content])


def gated(toolset: AbstractToolset[Any], **options: Unpack[Options]) -> AbstractToolset[Any]:
    """Gates every tool of a toolset. A call that has to wait is deferred, unless `timeout` lets it wait in the run."""
    return _Gated(toolset, gate=Gate(**Options(timeout=0) | options))


async def decided(
    requests: DeferredToolRequests, *, timeout: float | None = None, client: AsyncClient | None = None
) -> DeferredToolResults:
    """Waits for the reviewers. The results approve nothing: they send each call back to ask the console."""
    ours = {call: metadata for call, metadata in requests.metadata.items() if _KIND in metadata}
    await Gate(client).adrive(gating.decisions([metadata[_KIND]["id"] for metadata in ours.values()], timeout))
    return requests.build_results(approvals=dict.fromkeys(ours, True), metadata=ours)


def _key(name: str, ctx: RunContext[Any], validated: dict[str, Any]) -> str:
    """Call ids repeat across turns and runs, so the key takes in the response that made the call."""
    if key := (ctx.tool_call_metadata or {}).get(_KIND, {}).get("key"):  # resumed with the results of `decided`
        return str(key)
    for response in reversed(ctx.messages):
        for said in response.tool_calls if isinstance(response, ModelResponse) else ():
            if said.tool_call_id != ctx.tool_call_id:
                continue
            if ctx.tool_call_approved and response.run_id is None:
                raise UserError(
                    "This history does not say which run made the call, as when a browser sends it back. "
                    "Keep the DeferredToolRequests on the server, and resume with the results of decided()."
                )
            made = (response.run_id, response.timestamp, said.tool_call_id)
            return arguments.key_of("pydantic-ai", made, name, said.args_as_dict())
    # Called by another tool, not by the model.
    return arguments.key_of("pydantic-ai", ctx.conversation_id, ctx.tool_call_id, name, validated)
