"""The TypeScript client's own tests, and its adapters on the real frameworks. See also test_scenarios.py."""

import subprocess

import httpx
import pytest

from tests.client.support import TYPESCRIPT, decide_out_of_order, examples, fresh, node, printed


def test_what_needs_no_console():
    assert "pass 9" in printed(node("--test", "test/json.test.ts"))


def test_its_types_are_those_of_the_api(countersign):
    described = httpx.get(f"{countersign.url}/api/v1/openapi.json", trust_env=False).text
    generated = printed(node("scripts/generate-types.ts", stdin=subprocess.PIPE), described)
    assert generated == (TYPESCRIPT / "src/api.ts").read_text(), "Run scripts/generate-types.ts."


def test_the_quick_start(countersign):
    example = examples("integrations/typescript.md", "ts")[0].replace('"countersign"', '"./src/index.ts"')
    with countersign.reviewing() as seen:
        assert printed(node("--input-type=module-typescript", "--eval", example)) == "Deployed billing\n"
    assert [countersign.client.get(each).status for each in seen] == ["succeeded"]


@pytest.mark.parametrize("framework", ["ai", "openai-agents", "langgraph"])
def test_parallel_calls_pause_resume_and_never_run_twice(countersign, effects, framework):
    agent = node("test/adapters.ts", framework, fresh(), stdin=subprocess.DEVNULL)
    decide_out_of_order(countersign)
    _, resumed, resumed_again = printed(agent).splitlines()
    assert "Scaled billing" in resumed
    assert "Not during the newsletter." in resumed
    assert "Not run again" in resumed_again
    assert (effects(), countersign.waiting(0)) == (["billing 3"], [])


@pytest.mark.parametrize("framework", ["ai", "openai-agents", "langgraph"])
def test_the_model_is_told_of_a_revision(countersign, effects, framework):
    agent = node("test/adapters.ts", framework, fresh(), stdin=subprocess.PIPE)
    assert agent.stdout.readline() == "paused\n"
    first, second = countersign.waiting(2)
    revision = {"tool": "scale", "arguments": {"service": "search", "replicas": 2}}
    countersign.approve(countersign.client.revise(first, "tool.call", revision))
    countersign.reject(second)
    assert "revised before it was approved" in printed(agent).splitlines()[0]
    assert effects() == ["search 2"]
