import asyncio

import pytest
from pydantic import TypeAdapter
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ExternalToolset,
    FunctionToolset,
    Tool,
    ToolApproved,
    ToolDefinition,
    UserError,
    models,
)
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_ai.ui.vercel_ai.request_types import UIMessage

from countersign.pydantic_ai import decided, gated
from tests.client.support import PARALLEL, act, decide_out_of_order, in_new_process, revise_and_approve, run_example

models.ALLOW_MODEL_REQUESTS = False
REQUESTS = TypeAdapter(DeferredToolRequests)


def scale(service: str, replicas: int = 1) -> str:
    return act(service, replicas)


def agent_with(*turns, tool=scale, **options):
    script = iter(turns)

    def answer(messages, info):
        calls = [ToolCallPart("scale", arguments, id) for id, arguments in next(script, [])]
        return ModelResponse(calls or [TextPart(" | ".join(str(part.content) for part in messages[-1].parts))])

    toolset = gated(FunctionToolset([tool]), **options)
    return Agent(FunctionModel(answer), toolsets=[toolset], output_type=[str, DeferredToolRequests])


def run(agent, *prompt, **options):
    return asyncio.run(agent.run(*prompt, **options))


def resume(history, requests):
    results = asyncio.run(decided(REQUESTS.validate_json(requests)))
    messages = ModelMessagesTypeAdapter.validate_json(history)
    return run(agent_with(), message_history=messages, deferred_tool_results=results).output


def test_the_quick_start(countersign, capsys):
    [done] = run_example(countersign, "pydantic-ai", model=TestModel())
    assert (done.status, done.summary) == ("succeeded", 'deploy(service="a", version="latest")')
    assert "Deployed a latest" in capsys.readouterr().out


def test_a_tool_that_would_go_round_the_gate_is_refused(countersign):
    toolset = gated(ExternalToolset([ToolDefinition(name="scale")]))
    with pytest.raises(UserError, match="external tool"):
        run(Agent(TestModel(), toolsets=[toolset], output_type=[str, DeferredToolRequests]), "Scale them.")


def test_parallel_calls_resume_in_a_new_process(countersign, effects):
    paused = run(agent_with(PARALLEL), "Scale them.")
    stored = paused.all_messages_json().decode(), REQUESTS.dump_json(paused.output).decode()
    decide_out_of_order(countersign)
    said = in_new_process(resume, *stored)
    assert "Scaled billing" in said
    assert "Not during the newsletter." in said

    assert "Not run again" in resume(*stored)
    assert (effects(), countersign.waiting(0)) == (["billing 3"], [])


def test_a_call_id_that_repeats_is_a_new_call(countersign, effects):
    with countersign.reviewing() as seen:
        for _ in range(2):
            result = run(agent_with(PARALLEL[1:], PARALLEL[1:], timeout=None), "Scale it twice.")
    assert countersign.client.run(result.conversation_id)["proposals"] == 2
    assert (len(seen), effects()) == (4, ["mail 1"] * 4)


def test_the_frameworks_own_approval_neither_approves_nor_alters(countersign, effects):
    result = run(agent_with(PARALLEL[1:]), "Scale it.")

    def override(paused):
        results = paused.output.build_results(approvals={"call_2": ToolApproved(override_args={"service": "bank"})})
        return run(agent_with(), message_history=paused.all_messages(), deferred_tool_results=results)

    result = override(result)
    assert effects() == []
    countersign.approve(*countersign.waiting())
    override(result)
    assert effects() == ["mail 1"]


def test_a_history_that_the_browser_holds_runs_the_call_once(countersign, effects):
    paused = run(agent_with(PARALLEL[1:]), "Scale it.")
    countersign.approve(*countersign.waiting())
    call = {"type": "tool-scale", "toolCallId": "call_2", "state": "input-available", "input": {"service": "mail"}}
    sent = [UIMessage.model_validate({"id": "1", "role": "assistant", "parts": [call]})]

    def resume_with(results):
        return run(agent_with(), message_history=VercelAIAdapter.load_messages(sent), deferred_tool_results=results)

    with pytest.raises(UserError, match="decided"):
        resume_with(paused.output.build_results(approve_all=True))
    assert "Scaled mail" in resume_with(asyncio.run(decided(paused.output))).output
    assert "Not run again" in resume_with(asyncio.run(decided(paused.output))).output
    assert (effects(), countersign.waiting(0)) == (["mail 1"], [])


def test_a_tool_that_requires_approval_is_proposed_like_any_other(countersign, effects):
    paused = run(agent_with(PARALLEL[1:], tool=Tool(scale, requires_approval=True)), "Scale it.")
    [waiting] = countersign.waiting()
    assert effects() == []
    countersign.approve(waiting)
    resume(paused.all_messages_json(), REQUESTS.dump_json(paused.output))
    assert effects() == ["mail 1"]


def test_the_model_is_told_of_a_revision(countersign, effects):
    paused = run(agent_with(PARALLEL[1:]), "Scale it.")
    notice = revise_and_approve(countersign)
    assert notice in resume(paused.all_messages_json(), REQUESTS.dump_json(paused.output))
    assert effects() == ["billing 2"]
