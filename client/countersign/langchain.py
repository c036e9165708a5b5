"""LangChain and LangGraph. An interrupt only pauses the graph: no resume value can approve anything."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, Literal, Unpack, get_args, get_type_hints

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import FILTERED_ARGS, BaseTool, InjectedToolArg
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import Command, Interrupt, interrupt
from pydantic import BaseModel, ValidationError

from countersign import arguments, functions, gating
from countersign.clients import AsyncClient, Client
from countersign.errors import NotRun, Pending
from countersign.gating import Call, Gate, Options
from countersign.results import JSON, Proposal
from countersign.wire import Flow

Result = ToolMessage | Command[Any]

_KIND = "countersign"
_POSITIONAL = "*"


class Countersign(AgentMiddleware[Any, Any]):
    """Gates these tools. `batched` interrupts once a turn, before any tool runs; `per_call`, once for each call."""

    def __init__(
        self,
        tools: Sequence[BaseTool],
        *,
        interrupt_mode: Literal["batched", "per_call"] = "batched",
        **options: Unpack[Options],
    ) -> None:
        if interrupt_mode not in ("batched", "per_call"):
            raise ValueError(f'The interrupt_mode is "batched" or "per_call", not {interrupt_mode!r}.')
        self._gated = {tool.name: tool for tool in tools}
        self._batched = interrupt_mode == "batched"
        self._gate = _pausing(options)

    def after_model(self, state: Any, runtime: Any = None) -> None:
        while self._batched and _thread() and (waiting := self._gate.drive(self._propose_turn(state))):
            _pause(waiting)

    async def aafter_model(self, state: Any, runtime: Any = None) -> None:
        while self._batched and _thread() and (waiting := await self._gate.adrive(self._propose_turn(state))):
            _pause(waiting)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        calls: list[Call] = []
        try:
            return _with_revision_notice(handler(self._guarded(request, calls)), calls)
        except NotRun as why:
            return _told(request.tool_call, why)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        calls: list[Call] = []
        try:
            return _with_revision_notice(await handler(self._guarded(request, calls)), calls)
        except NotRun as why:
            return _told(request.tool_call, why)

    def _propose_turn(self, state: Any) -> Flow[list[Proposal]]:
        proposed = []
        for said in _last_turn(state).tool_calls:
            if tool := self._gated.get(said["name"]):
                # What cannot be validated yet is left to the tool's own step, which refuses it or interrupts.
                with suppress(ValidationError):
                    call = _call(tool, said, state, _validated(tool, said["args"]))
                    proposed.append((yield from call.propose(self._gate.details)))
        return [each for each in (yield from gating.decisions(proposed, self._gate.timeout)) if each.undecided]

    def _guarded(self, request: ToolCallRequest, calls: list[Call]) -> ToolCallRequest:
        """Puts the gate between the tool's validation and its body, so that nothing alters what was signed.

        The call that the tool then gets is added to `calls`.
        """
        tool = request.tool
        if tool is None or tool.name not in self._gated:
            return request

        def prepare(body: Callable[..., Any], positional: tuple[Any, ...], named: JSON) -> tuple[Call, Any]:
            def act(approved: JSON) -> Any:
                return body(*approved.pop(_POSITIONAL, ()), **named | approved)

            calls.append(_call(tool, request.tool_call, request.state, named, positional))
            return calls[-1], act

        @wraps(tool._run)
        def run(*positional: Any, **named: Any) -> Any:
            return _run(self._gate, *prepare(tool._run, positional, named))

        # As LangChain does, take the signature of `_run` where a tool has no `_arun` of its own.
        @wraps(tool._run if type(tool)._arun is BaseTool._arun else tool._arun)
        async def arun(*positional: Any, **named: Any) -> Any:
            return await _arun(self._gate, *prepare(tool._arun, positional, named))

        guarded = tool.model_copy()
        guarded.__dict__.update(_run=run, _arun=arun)
        return request.override(tool=guarded)


def gated[**P, T](function: Callable[P, T], **options: Unpack[Options]) -> Callable[P, T]:
    """For a function that a node calls: interrupts until it is decided, and runs it once however the node replays."""
    functions.check(function)
    gate = _pausing(options)

    def prepare(positional: tuple[Any, ...], named: JSON) -> tuple[Call, Any]:
        given, act = functions.bind(function, (), positional, named)
        key = arguments.key_of("node", _task(), function.__name__, given)
        return Call(function.__name__, given, key, run=_thread()), act

    def run(*positional: Any, **named: Any) -> Any:
        return _run(gate, *prepare(positional, named))

    async def arun(*positional: Any, **named: Any) -> Any:
        return await _arun(gate, *prepare(positional, named))

    chosen: Callable[..., Any] = arun if inspect.iscoroutinefunction(function) else run
    return wraps(function)(chosen)


def decided(
    interrupts: Iterable[Interrupt], *, timeout: float | None = None, client: Client | None = None
) -> Command[Any]:
    """Waits for the reviewers, and returns what resumes the graph. Whatever still waits will interrupt again."""
    return Gate(client).drive(_resume(interrupts, timeout))


async def adecided(
    interrupts: Iterable[Interrupt], *, timeout: float | None = None, client: AsyncClient | None = None
) -> Command[Any]:
    return await Gate(client).adrive(_resume(interrupts, timeout))


def _resume(interrupts: Iterable[Interrupt], timeout: float | None) -> Flow[Command[Any]]:
    ours = [each for each in interrupts if isinstance(each.value, dict) and each.value.get("type") == _KIND]
    if not ours:
        raise ValueError("None of these interrupts is Countersign's.")
    yield from gating.decisions([proposal["id"] for each in ours for proposal in each.value["proposals"]], timeout)
    return Command(resume={each.id: True for each in ours})


def _pausing(options: Options) -> Gate:
    return Gate(**Options(timeout=0) | options)


def _pause(waiting: Iterable[Proposal]) -> None:
    listed = [{"id": each.id, "summary": each.summary, "review_url": each.review_url} for each in waiting]
    interrupt({"type": _KIND, "proposals": listed})


def _run[T](gate: Gate, call: Call, act: Callable[[JSON], T]) -> T:
    while True:
        try:
            return gate.run(call, act)
        except Pending as pending:
            _pause([pending.proposal])


async def _arun[T](gate: Gate, call: Call, act: Callable[[JSON], Awaitable[T]]) -> T:
    while True:
        try:
            return await gate.arun(call, act)
        except Pending as pending:
            _pause([pending.proposal])


def _validated(tool: BaseTool, said: JSON) -> JSON:
    schema = tool.args_schema if isinstance(tool.args_schema, dict) else tool.get_input_schema()
    return dict(schema.model_validate(said)) if isinstance(schema, type) and issubclass(schema, BaseModel) else said


def _call(tool: BaseTool, said: ToolCall, state: Any, named: JSON, positional: tuple[Any, ...] = ()) -> Call:
    """Call ids repeat across turns and threads, so the key takes in the thread and the model's message."""
    key = arguments.key_of("langchain", _thread() or _task(), _last_turn(state).id, said["id"], tool.name, said["args"])
    # All is shown but what LangChain injects: an alias or a validator can bring a value under any name.
    data = {name for name, value in named.items() if not isinstance(value, ToolRuntime)} - _injected(tool)
    given = {name: value for name, value in named.items() if name in data or name in tool.args or name in said["args"]}
    return Call(tool.name, given | ({_POSITIONAL: positional} if positional else {}), key, run=_thread(), adopts=True)


def _injected(tool: BaseTool) -> set[str]:
    """One that is missed here is shown to reviewers, or refused if it cannot be shown."""
    names: set[str] = {*FILTERED_ARGS}
    bodies = (tool._run, tool._arun, getattr(tool, "func", None), getattr(tool, "coroutine", None))
    for annotated in (tool.args_schema, *bodies):
        with suppress(NameError, TypeError):
            for name, hint in get_type_hints(annotated, include_extras=True).items():
                marks = [each if isinstance(each, type) else type(each) for each in get_args(hint)[1:]]
                if hint is RunnableConfig or any(issubclass(mark, InjectedToolArg) for mark in marks):
                    names.add(name)
    return names


def _thread() -> str:
    """Empty where there is no checkpointer, and so nothing to resume."""
    return str(get_config().get("configurable", {}).get("thread_id") or "")


def _task() -> str:
    info = get_runtime().execution_info
    if info is None:
        raise RuntimeError("This works only inside a node of a running graph.")
    return info.task_id


def _last_turn(state: Any) -> AIMessage:
    messages = state if isinstance(state, list) else state["messages"] if isinstance(state, dict) else state.messages
    return next(message for message in reversed(messages) if isinstance(message, AIMessage))


def _with_revision_notice(result: Result, calls: list[Call]) -> Result:
    if not calls or not (notice := calls[-1].revision_notice):
        return result
    if isinstance(result, ToolMessage):
        messages = [result]
    else:
        messages = result.update.get("messages", []) if isinstance(result.update, dict) else []
    for message in messages:
        if isinstance(message, ToolMessage):
            content = message.content
            message.content = f"{notice}\n\n{content}" if isinstance(content, str) else [notice, *content]
    return result


def _told(said: ToolCall, why: NotRun) -> ToolMessage:
    return ToolMessage(str(why), tool_call_id=said["id"], name=said["name"], status="error")
