import asyncio
from typing import Annotated
from uuid import UUID, uuid4

import pytest
from langchain.agents import create_agent
from langchain.tools import BaseTool, InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic import AfterValidator, AliasPath, BaseModel, Field

from countersign.langchain import Countersign, adecided, decided
from tests.client.support import (
    PARALLEL,
    act,
    decide_out_of_order,
    fresh,
    in_new_process,
    revise_and_approve,
    run_example,
)

ASK = {"messages": ["Scale them."]}
MODES = pytest.mark.parametrize("mode", ["batched", "per_call"])


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def turn(calls, name="scale"):
    return AIMessage("", tool_calls=[{"id": id, "name": name, "args": arguments} for id, arguments in calls])


@tool
def scale(service: str, replicas: int = 1) -> str:
    """Scales a service."""
    return act(service, replicas)


def agent_with(saver, *turns, gated=scale, **options):
    model = Scripted(messages=iter([*turns, "Done."]))
    return create_agent(model, [gated], middleware=[Countersign([gated], **options)], checkpointer=saver)


def thread(id=None):
    return {"configurable": {"thread_id": id or fresh()}}


def told(result):
    return [message.content for message in result["messages"] if message.type == "tool"]


def resume(path, mode):
    with SqliteSaver.from_conn_string(path) as saver:
        agent = agent_with(saver, interrupt_mode=mode)
        return told(agent.invoke(decided(agent.get_state(thread("one")).interrupts), thread("one")))


def test_the_quick_starts(countersign, capsys):
    model = Scripted(messages=iter([turn([("call_1", {"service": "billing"})], "deploy"), "Done."]))
    done = run_example(countersign, "langchain", model=model) + run_example(countersign, "langchain", 1)
    assert [each.status for each in done] == ["succeeded"] * 2
    assert capsys.readouterr().out == "Deployed billing latest\nRefunded order 88\n"


@pytest.mark.parametrize(("mode", "interrupts"), [("batched", 1), ("per_call", 2)])
def test_parallel_calls_resume_in_a_new_process(countersign, effects, tmp_path, mode, interrupts):
    with SqliteSaver.from_conn_string(path := str(tmp_path / "checkpoints")) as saver:
        paused = agent_with(saver, turn(PARALLEL), interrupt_mode=mode).invoke(ASK, thread("one"))
        assert (len(paused["__interrupt__"]), effects()) == (interrupts, [])
        decide_out_of_order(countersign)
        said = in_new_process(resume, path, mode)
        assert "Scaled billing" in said
        assert "Not during the newsletter." in said

        agent = agent_with(saver, interrupt_mode=mode)
        earlier = next(state for state in agent.get_state_history(thread("one")) if "tools" in state.next)
        assert "Not run again" in told(agent.invoke(None, earlier.config))[0]
    assert (effects(), countersign.waiting(0)) == (["billing 3"], [])


@pytest.mark.parametrize(("mode", "done"), [("batched", []), ("per_call", ["billing 3"])])
def test_no_resume_value_approves(countersign, effects, mode, done):
    agent, config = agent_with(InMemorySaver(), turn(PARALLEL), interrupt_mode=mode), thread()
    result = agent.invoke(ASK, config)
    countersign.approve(*[each for each in countersign.waiting(2) if "billing" in each.summary])
    for _ in range(2):
        result = agent.invoke(
            Command(resume={each.id: {"type": "approve"} for each in result["__interrupt__"]}), config
        )
    assert (len(result["__interrupt__"]), len(countersign.waiting()), effects()) == (1, 1, done)


def test_a_call_id_that_repeats_is_a_new_call(countersign, effects):
    with countersign.reviewing() as seen:
        for saver in (InMemorySaver(), None):
            agent_with(saver, turn(PARALLEL[1:]), turn(PARALLEL[1:]), timeout=None).invoke(ASK, saver and thread())
    assert (len(seen), effects()) == (4, ["mail 1"] * 4)


class Order(BaseModel):
    cents: Annotated[int, AfterValidator(lambda euros: euros * 100)]
    id: UUID = Field(default_factory=uuid4)


class Subclassed(BaseTool):
    name: str = "scale"
    description: str = "Orders."
    args_schema: type = Order

    def _run(self, cents, id, run_manager=None):
        return act(id.hex, cents)


@tool("scale")
async def injected(cents: int, runtime: ToolRuntime) -> str:
    """Orders."""
    return act(runtime.tool_call_id, cents)


@tool("scale")
def annotated(
    cents: int, id: Annotated[str, InjectedToolCallId], state: Annotated[dict, InjectedState()], config: RunnableConfig
) -> str:
    """Orders."""
    return act(id, cents)


@MODES
@pytest.mark.parametrize("gated", [Subclassed(), injected, annotated], ids=["subclassed", "injected", "annotated"])
def test_a_tool_gets_just_what_was_signed(countersign, effects, gated, mode):
    async def run():
        agent = agent_with(InMemorySaver(), turn([("call_1", {"cents": 2})]), gated=gated, interrupt_mode=mode)
        paused = await agent.ainvoke(ASK, config := thread())
        countersign.approve(proposal := countersign.waiting()[0])
        await agent.ainvoke(await adecided(paused["__interrupt__"]), config)
        return countersign.client.document(proposal)["parameters"]["arguments"]

    signed = asyncio.run(run())
    if not isinstance(gated, Subclassed):
        assert (signed, effects()) == ({"cents": 2}, ["call_1 2"])
    else:
        assert (signed["cents"], effects()) == (200, [f"{UUID(signed['id']).hex} 200"])


@MODES
def test_invalid_arguments_trouble_no_reviewer(countersign, mode):
    result = agent_with(InMemorySaver(), turn([("call_1", {})]), interrupt_mode=mode).invoke(ASK, thread())
    assert ("service" in told(result)[0], countersign.waiting(0)) == (True, [])


def test_a_tool_node_in_a_graph_of_ones_own(countersign, effects):
    approvals = Countersign([scale])
    steps = [("review", approvals.after_model), ("tools", ToolNode([scale], wrap_tool_call=approvals.wrap_tool_call))]
    graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "review").compile(InMemorySaver())
    paused = graph.invoke({"messages": [turn(PARALLEL)]}, config := thread())
    decide_out_of_order(countersign)
    assert told(graph.invoke(decided(paused["__interrupt__"]), config))[0] == "Scaled billing"
    assert effects() == ["billing 3"]


@MODES
@pytest.mark.parametrize(("alias", "said"), [("to", "payroll"), (AliasPath("to", 0), ["payroll"])])
def test_an_argument_that_comes_under_an_alias_is_signed(countersign, effects, mode, alias, said):
    class Aliased(BaseModel):
        service: str = Field("mail", validation_alias=alias)
        replicas: int = 1

    gated, config = tool("scale", args_schema=Aliased, description="Scales.")(act), thread()
    agent = agent_with(InMemorySaver(), turn([("1", {"to": said})]), gated=gated, interrupt_mode=mode, timeout=None)
    with countersign.reviewing() as seen:
        agent.invoke(ASK, config)
    assert ([each.summary for each in seen], effects()) == (['scale(replicas=1, service="payroll")'], ["payroll 1"])
    assert countersign.client.run(config["configurable"]["thread_id"])["proposals"] == 1


def test_the_model_is_told_of_a_revision(countersign, effects):
    agent, config = agent_with(InMemorySaver(), turn(PARALLEL[1:])), thread()
    paused = agent.invoke(ASK, config)
    notice = revise_and_approve(countersign)
    assert notice in told(agent.invoke(decided(paused["__interrupt__"]), config))[0]
    assert effects() == ["billing 2"]
