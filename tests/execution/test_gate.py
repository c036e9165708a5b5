from concurrent.futures import ThreadPoolExecutor

import pytest

from approvals.execution import gate
from approvals.identity import people
from tests.support.clients import ok, refused, tool_call


@pytest.fixture
def approved(agent, reviewer):
    proposal = agent.propose(tool_call({"service": "billing"}))
    reviewer.approve(proposal)
    return proposal


def test_claim_act_and_report(agent, approved):
    assert agent.read(approved)["next"] == "claim"
    claimed = ok(agent.act(approved, "claim", key="once"))
    assert (claimed["status"], claimed["next"]) == ("executing", "report")
    assert claimed["parameters"] == {"tool": "deploy", "arguments": {"service": "billing"}}
    assert ok(agent.act(approved, "claim", key="once")) == claimed

    report = {"status": "succeeded", "reference": "release 41"}
    assert ok(agent.act(approved, "outcome", report))["result"]["reference"] == "release 41"
    assert ok(agent.act(approved, "outcome", report))["final"]
    refused(agent.act(approved, "outcome", {"status": "failed"}), 409, "already_settled")


def test_of_racing_claims_one_wins(agent, approved):
    with ThreadPoolExecutor(6) as pool:
        responses = pool.map(lambda _: agent.act(approved, "claim"), range(6))
    assert sorted(response.status_code for response in responses) == [200] + [409] * 5


def test_nothing_else_can_be_claimed_or_reported(agent, reviewer, approved):
    waiting, executed = agent.propose(tool_call()), agent.propose()
    reviewer.approve(executed)

    refused(agent.act(waiting, "claim"), 409, "not_authorized")
    refused(agent.act(executed, "claim"), 409, "not_gate_mode")
    refused(agent.act(executed, "outcome", {"status": "succeeded"}), 409, "not_gate_mode")
    refused(agent.act(approved, "outcome", {"status": "succeeded"}), 409, "not_claimed")


def test_authority_is_checked_again_at_the_claim(console, agent, reviewer, approved):
    console.change(people.set_roles, reviewer.id, [])
    refused(agent.act(approved, "claim"), 409, "not_authorized")
    assert agent.status(approved) == "proposal"


def test_silence_becomes_indeterminate_until_the_agent_reports(agent, approved, later):
    ok(agent.act(approved, "claim"))
    later(minutes=59)
    gate.mark_unreported()
    assert agent.status(approved) == "executing"

    later(minutes=2)
    gate.mark_unreported()
    assert agent.status(approved) == "indeterminate"
    assert ok(agent.act(approved, "outcome", {"status": "failed"}))["status"] == "failed"
