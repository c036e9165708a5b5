import asyncio

import pytest
from agents import Agent, RunConfig, RunContextWrapper, Runner, RunState
from agents.testing import ScriptedModel, assistant_message, function_call

from countersign.openai_agents import Countersign
from tests.client.support import (
    PARALLEL,
    act,
    decide_out_of_order,
    fresh,
    in_new_process,
    revise_and_approve,
    run_example,
)

approvals = Countersign(timeout=0)


@approvals.tool
def scale(context: RunContextWrapper, service: str, replicas: int = 1) -> str:
    """Scales a service."""
    return act(service, replicas)


def scripted(*turns, name="scale"):
    steps = [[function_call(name, arguments, call_id=id) for id, arguments in calls] for calls in turns]
    return ScriptedModel([*steps, [assistant_message("Done.")]])


def agent_with(*turns):
    return Agent(name="Operator", model=scripted(*turns), tools=[scale])


def told(result):
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


def pause(calls, config):
    agent = agent_with(calls)
    return agent, asyncio.run(Runner.run(agent, "Scale them.", run_config=config)).to_state()


def resume(stored, group):
    async def run():
        agent, config = agent_with(), RunConfig(group_id=group)
        state = await approvals.decided(await RunState.from_string(agent, stored), config)
        return sorted(told(await Runner.run(agent, state, run_config=config)))

    return asyncio.run(run())


def test_the_quick_start(countersign, capsys):
    [done] = run_example(countersign, "openai-agents", model=scripted([("c", {"service": "billing"})], name="deploy"))
    assert (done.status, capsys.readouterr().out) == ("succeeded", "Deployed billing latest\n")


def test_parallel_calls_resume_in_a_new_process(countersign, effects):
    _, state = pause(PARALLEL, config := RunConfig(group_id=fresh()))
    assert asyncio.run(approvals.propose(state, config)) == asyncio.run(approvals.propose(state, config))
    decide_out_of_order(countersign)
    said = in_new_process(resume, state.to_string(), config.group_id)
    assert "Scaled billing" in said
    assert "Not during the newsletter." in said

    assert "Not run again" in resume(state.to_string(), config.group_id)[0]
    assert (effects(), countersign.waiting(0)) == (["billing 3"], [])


def test_a_call_id_that_repeats_in_another_run_is_a_new_call(countersign, effects):
    with countersign.reviewing() as seen:
        for group in (fresh(), fresh()):
            resume(pause(PARALLEL[1:], RunConfig(group_id=group))[1].to_string(), group)
    assert (len(seen), effects(), countersign.client.run(group)["proposals"]) == (2, ["mail 1"] * 2, 1)
    with pytest.raises(ValueError, match="group_id"):
        resume(pause(PARALLEL, None)[1].to_string(), None)


def test_the_sdks_own_approval_approves_nothing(countersign, effects):
    agent, state = pause(PARALLEL[1:], config := RunConfig(group_id=fresh()))
    state.approve(state.get_interruptions()[0])
    assert "still waiting" in told(asyncio.run(Runner.run(agent, state, run_config=config)))[0]
    assert effects() == []


def test_invalid_arguments_trouble_no_reviewer(countersign):
    [said] = resume(pause([("call_1", {"replicas": 2})], None)[1].to_string(), fresh())
    assert ("service" in said, countersign.waiting(0)) == (True, [])


def test_the_model_is_told_of_a_revision(countersign, effects):
    _, state = pause(PARALLEL[1:], config := RunConfig(group_id=fresh()))
    asyncio.run(approvals.propose(state, config))
    notice = revise_and_approve(countersign)
    assert notice in resume(state.to_string(), config.group_id)[0]
    assert effects() == ["billing 2"]
