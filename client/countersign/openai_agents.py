"""The OpenAI Agents SDK. Its approval only lets the run go on: the tool itself asks the console."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, Unpack

from agents import FunctionTool, RunConfig, RunState
from agents.function_schema import FuncSchema, function_schema
from agents.items import ToolApprovalItem
from agents.tool_context import ToolContext
from pydantic import BaseModel, ValidationError

from countersign import arguments, functions, gating
from countersign.errors import NotRun, not_run
from countersign.gating import Call, Gate, Options
from countersign.results import JSON, Proposal, Status


class Countersign:
    def __init__(self, **options: Unpack[Options]) -> None:
        self._gate = Gate(**options)
        self._schemas: dict[str, FuncSchema] = {}

    def tool(self, function: Callable[..., Any]) -> FunctionTool:
        """Use it in place of `function_tool`."""
        functions.check(function)
        schema = function_schema(function)
        if self._schemas.setdefault(schema.name, schema) is not schema:
            raise ValueError(f"There is a gated tool named {schema.name} already.")

        async def invoke(context: ToolContext[Any], said: str) -> Any:
            validated, call = _call(schema, context.run_config, context.tool_call_id, said)

            async def act(approved: JSON) -> Any:
                positional, named = schema.to_call_args(validated.model_copy(update=approved))
                positional = [context, *positional] if schema.takes_context else positional
                if inspect.iscoroutinefunction(function):
                    return await function(*positional, **named)
                return await asyncio.to_thread(function, *positional, **named)

            try:
                result = await self._gate.arun(call, act)
            except NotRun as why:
                return str(why)
            return f"{call.revision_notice}\n\n{result}" if call.revision_notice else result

        description = schema.description or ""
        return FunctionTool(schema.name, description, schema.params_json_schema, invoke, needs_approval=True)

    async def propose(self, state: RunState[Any, Any], config: RunConfig) -> list[Proposal]:
        """Submits the calls that interrupted the run, and does not wait. Repeating it submits nothing twice."""
        return [proposal for _, proposal in await self._proposed(state, config)]

    async def decided(
        self, state: RunState[Any, Any], config: RunConfig, *, timeout: float | None = None
    ) -> RunState[Any, Any]:
        """Submits, waits for the reviewers, and returns the state to run on. Whatever still waits stays interrupted."""
        proposed = await self._proposed(state, config)
        seen = await self._gate.adrive(gating.decisions([proposal for _, proposal in proposed], timeout))
        for (item, _), proposal in zip(proposed, seen, strict=True):
            if proposal.status == Status.AUTHORIZED:
                state.approve(item)
            elif not proposal.undecided:
                state.reject(item, rejection_message=str(not_run(proposal)))
        return state

    async def _proposed(self, state: RunState[Any, Any], config: RunConfig) -> list[tuple[ToolApprovalItem, Proposal]]:
        proposed = []
        for item in state.get_interruptions():
            if schema := self._schemas.get(item.name or ""):
                try:
                    _, call = _call(schema, config, item.call_id, item.arguments)
                except ValidationError as error:
                    state.reject(item, rejection_message=f"Not run. {error}")
                else:
                    proposed.append((item, await self._gate.adrive(call.propose(self._gate.details))))
        return proposed


def _call(schema: FuncSchema, config: RunConfig | None, id: str | None, said: str | None) -> tuple[BaseModel, Call]:
    if not config or not config.group_id:
        raise ValueError("Call ids repeat across runs, so name this one: RunConfig(group_id=...), also to resume it.")
    validated = schema.params_pydantic_model.model_validate_json(said or "{}")
    key = arguments.key_of("openai-agents", config.group_id, id, schema.name, said)
    return validated, Call(schema.name, dict(validated), key, run=config.group_id, adopts=True)
