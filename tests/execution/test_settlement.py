"""Stopping, settling and undoing what was sent."""

import pytest

from approvals.control import apply_changes
from approvals.policy import budgets
from approvals.review import authorize
from tests.support.clients import refused, tool_call, transfer
from tests.support.console import proposed, work
from tests.support.target import DROP, SUCCEEDED


def test_a_reviewer_stops_what_has_not_got_through(agent, reviewer, bank, target, later):
    busy, unknown = agent.propose(), agent.propose()
    for proposal, target.on_order in ((busy, (429, {})), (unknown, DROP)):
        reviewer.approve(proposal)
        work(bank)
    assert reviewer.ask("stop_sending", proposal=unknown["id"]).status_code == 409
    assert "Stop trying" in reviewer.page(busy)
    assert reviewer.ask("stop_sending", proposal=busy["id"]).is_success
    later(minutes=1)
    work(bank)
    assert (agent.status(busy), len(target.orders)) == ("failed", 2)


@pytest.fixture
def unknown(console, agent, reviewer, bank, target):
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="year", limit=100_00)
    reviewer.approve(proposal := agent.propose(transfer("100")))
    target.on_order = DROP
    work(bank)
    return proposal


def settle(person, proposal, outcome="failed"):
    fields = {"proposal": proposal["id"], "outcome": outcome, "evidence": "The bank confirmed it by letter."}
    return person.upload("/execution/settle", b"The letter", **fields)


def test_two_people_settle_an_unknown_outcome_with_evidence(console, agent, reviewer, unknown, later):
    reviewer.approve(waiting := agent.propose(transfer("100")))
    page = reviewer.page("/execution")
    assert unknown["id"] in page
    assert "The connection broke" in page
    assert "could still take effect" in settle(reviewer, unknown).text

    later(minutes=5)
    assert settle(console.compliance, unknown).status_code == 403
    decision = proposed(settle(reviewer, unknown))
    assert "The bank confirmed it by letter." in console.second.page(decision)
    for person in (reviewer, console.second):
        assert agent.status(unknown) == "indeterminate"
        person.approve(decision)
        apply_changes.apply_authorized()
    authorize.authorize_funded()

    assert (agent.status(unknown), agent.status(waiting)) == ("failed", "authorized")
    assert console.events(unknown)[-2].body["decision"] == decision["id"]
    assert unknown["id"] not in reviewer.page("/execution")


def test_the_targets_answer_goes_before_a_settlement_that_is_still_being_signed(
    console, agent, reviewer, unknown, bank, target, later
):
    later(minutes=5)
    decision = proposed(settle(reviewer, unknown))
    target.on_look_up = SUCCEEDED
    work(bank)
    for person in (reviewer, console.second):
        person.approve(decision)
    apply_changes.apply_authorized()
    assert (agent.status(unknown), console.kinds(decision)[-1]) == ("succeeded", "execution.failed")


def test_undoing_is_a_new_proposal_linked_to_the_old(console, agent, reviewer, bank):
    paid = agent.propose()
    assert refused(agent.send(tool_call(compensates=paid["id"])), 422, "invalid")["field"] == "compensates"
    reviewer.approve(paid)
    work(bank)
    refused(console.add_agent().send(tool_call(compensates=paid["id"])), 422, "invalid")
    undoing = agent.propose(tool_call(tool="recall_payment", compensates=paid["id"]))

    assert (undoing["status"], agent.status(paid)) == ("proposal", "succeeded")
    assert undoing["id"] in reviewer.page(paid)
    assert paid["id"] in reviewer.page(undoing)
