"""A tool that the agent runs itself can be a payment."""

from django.utils.html import strip_tags

from approvals.policy import budgets
from tests.audit.evidence import proven
from tests.permissions.support import approve_and_allow_similar
from tests.support.clients import ok, tool_call

POLICY = """
actions:
  tool.call:
    mode: gate
    permission_up_to: 1d
    tools:
      refund: {payment: {amount: /cents, unit: minor, currency: EUR, payee: /order}}
"""
ALLOWANCE = """
allow:
  - {name: small, title: Small, action: tool.call, when: "true", any_model: true, sample: 0%%, %s,
     owner: Support, justification: Small., review_by: 2099-01-01}
"""


def refund(cents, order):
    return tool_call({"cents": cents, "order": order}, tool="refund")


def test_an_allowance_limits_each_call_and_the_day(console, agent, reviewer):
    console.adopt(POLICY + ALLOWANCE % "up_to: {EUR: 50}, up_to_24h: {EUR: 80}")
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="month", limit=10**6)
    allowed = agent.propose(refund(5000, "a"))
    assert allowed["status"] == "authorized"
    ok(agent.act(allowed, "claim"))
    proven(allowed)
    assert agent.propose(refund(3000, "b"))["status"] == "authorized"
    over, other = agent.propose(refund(1, "c")), agent.propose(tool_call())
    assert (over["status"], other["status"]) == ("proposal", "proposal")
    assert "Approve €0.01 to c" in strip_tags(reviewer.page(over))
    assert agent.post("/proposals", refund(-1, "d")).status_code == 422


def test_an_allowance_without_amounts_covers_no_payment(console, agent):
    console.adopt(POLICY + ALLOWANCE % "times_24h: 10")
    assert [agent.propose(each)["status"] for each in (refund(1, "a"), tool_call())] == ["proposal", "authorized"]


def test_a_permission_for_it_is_bounded_in_money(console, agent, reviewer):
    console.adopt(POLICY)
    first = agent.propose(refund(2000, "a"))
    assert "The most that it can cost is <b>€100.00</b>" in reviewer.page(first)
    approve_and_allow_similar(reviewer, first)
    outcomes = [agent.propose(refund(cents, "a"))["status"] for cents in (1999, 2001)]
    assert outcomes == ["unfunded", "proposal"]  # covered, though this agent has no budget
