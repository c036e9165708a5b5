"""A transfer that was settled as failed, and that the bank then debits."""

import pytest

from approvals.control import apply_changes
from approvals.policy import budgets
from tests.execution.sepa_steps import SEPA, entry, gather, statement, upload
from tests.execution.test_settlement import settle
from tests.support.clients import transfer
from tests.support.console import proposed

INVOICE = transfer("100", reference="Invoice 7")


@pytest.fixture
def failed(console, agent, reviewer):
    console.adopt(SEPA)
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="year", limit=150_00)
    reviewer.approve(proposal := agent.propose(INVOICE))
    gather(console)
    decision = proposed(settle(reviewer, proposal))
    for person in (reviewer, console.second):
        person.approve(decision)
    apply_changes.apply_authorized()
    assert "not carried out" in agent.read(proposal)["reason"]
    return proposal


def debit(console, proposal):
    upload(console, statement(entry("100", (proposal, "100"))))


def test_the_agent_the_duplicate_check_and_the_budget_follow_the_bank(console, agent, reviewer, failed):
    debit(console, failed)
    reply = agent.read(failed)
    assert "not carried out" not in str(reply)
    assert "Do not propose it again" in reply["reason"]

    again = agent.propose(INVOICE)
    assert "already paid" in reviewer.page(again)
    reviewer.approve(again)
    assert agent.status(again) == "unfunded"


@pytest.mark.parametrize(("amount", "warning"), [("100", "already paid"), ("100.01", "same invoice has been paid")])
def test_a_repeat_that_was_approved_meanwhile_goes_back_to_review(console, agent, reviewer, failed, amount, warning):
    reviewer.approve(again := agent.propose(transfer(amount, reference="Invoice 7")))
    assert agent.status(again) == "authorized"
    debit(console, failed)

    assert agent.status(again) == "proposal"
    assert warning in reviewer.page(again)
    assert gather(console).status_code == 409
