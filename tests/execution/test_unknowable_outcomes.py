"""An agent in gate mode says that it will never know how a call ended."""

from approvals.execution import attention
from approvals.oversight import figures
from approvals.policy import budgets
from tests.audit.evidence import proven
from tests.support.clients import ok, refused, tool_call

POLICY = """
actions:
  tool.call:
    mode: gate
    tools:
      refund: {payment: {amount: /cents, unit: minor, currency: EUR}}
"""


def test_only_a_payment_then_needs_attention_and_a_late_report_still_settles(console, agent, reviewer):
    console.adopt(POLICY)
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="month", limit=10**6)
    call, refund = agent.propose(tool_call()), agent.propose(tool_call({"cents": 500}, tool="refund"))
    for each in (call, refund):
        reviewer.approve(each)
        refused(agent.act(each, "outcome", {"status": "indeterminate"}), 409, "not_claimed")
        ok(agent.act(each, "claim"))
        for _ in range(2):
            assert ok(agent.act(each, "outcome", {"status": "indeterminate"}))["status"] == "indeterminate"
        proven(each)
    for listed in (attention.unresolved(), figures.indeterminate()):
        assert [each.id for each in listed] == [refund["id"]]
    assert ok(agent.act(call, "outcome", {"status": "succeeded"}))["status"] == "succeeded"
    refused(agent.act(call, "outcome", {"status": "indeterminate"}), 409, "already_settled")
