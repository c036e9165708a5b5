from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.proposals import expiry
from tests.support.clients import STRANGER, ok, refused, tool_call, transfer
from tests.support.console import work


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(*call) for call in calls]]


@pytest.mark.parametrize(
    ("body", "needed"),
    [(transfer("9999.99"), 1), (transfer("10000.00"), 2), (transfer("1", currency="JPY"), 2), (tool_call(), 1)],
)
def test_the_demos_policy_says_how_many_must_sign(console, agent, body, needed):
    proposal = agent.propose(body)
    for person in [console.reviewer, console.second][:needed]:
        assert agent.status(proposal) == "proposal"
        person.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_splitting_a_payment_evades_nothing(agent, reviewer, bank):
    parts = at_once(*[(agent.propose, transfer("3000.00")) for _ in range(8)])
    elsewhere = agent.propose(transfer("3000.00", payee=STRANGER))
    reviewer.approve(*parts, elsewhere)
    work(bank)

    assert sorted(agent.status(part) for part in parts) == ["proposal"] * 5 + ["succeeded"] * 3
    assert agent.status(elsewhere) == "succeeded"


def test_a_transfer_left_open_counts_however_old_it_is(agent, reviewer, later):
    agent.propose(transfer("9000.00"))
    later(days=2)
    ok(reviewer.sign_in())
    reviewer.approve(proposal := agent.propose(transfer("9000.00")))
    assert agent.status(proposal) == "proposal"


def test_a_total_forgets_what_ended_or_was_paid_a_day_ago(agent, reviewer, bank, later):
    reviewer.approve(agent.propose(transfer("9000.00")))
    work(bank)
    later(hours=24, minutes=2)
    ok(reviewer.sign_in())
    ok(agent.act(agent.propose(transfer("9000.00")), "withdraw"))
    proposal = agent.revise(agent.propose(transfer("9000.00")), transfer("9500.00"))
    reviewer.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_one_person_counts_once(agent, reviewer):
    proposal = agent.propose(transfer("20000.00"))
    first, second = reviewer.sign("approve", proposal), reviewer.sign("approve", proposal)
    responses = at_once((reviewer.finish, first), (reviewer.finish, second))

    assert sorted(response.status_code for response in responses) == [200, 409]
    assert agent.status(proposal) == "proposal"


def test_the_agents_owner_cannot_approve(console, reviewer):
    proposal = console.add_agent(owner=reviewer).propose(tool_call())
    refused(reviewer.begin("approve", proposal), 403, "cannot_approve")
    console.second.approve(proposal)


@pytest.mark.parametrize("decision", ["approve", "reject", "request_changes", "abstain"])
def test_a_compliance_officer_decides_nothing(console, agent, decision):
    proposal = agent.propose()
    refused(console.compliance.begin(decision, proposal), 403, "not_a_reviewer")
    assert console.kinds(proposal)[-1] == "refusal.request"


def test_one_rejection_is_a_veto_until_something_is_sent(console, agent, reviewer, bank, target):
    stopped, sent = agent.propose(), agent.propose()
    reviewer.approve(stopped, sent)
    console.second.decide("reject", stopped, comment="Already paid by card.")
    too_late = console.second.sign("reject", sent)
    work(bank)

    refused(console.second.finish(too_late), 409, "too_late")
    assert (agent.status(stopped), agent.status(sent), len(target.orders)) == ("rejected", "succeeded", 1)
    assert "Already paid by card." in agent.read(stopped)["reason"]


def test_a_statement_decides_all_of_its_items_or_none(agent, reviewer):
    proposals = [agent.propose(transfer("10.00")) for _ in range(80)]
    signed = reviewer.sign("approve", *proposals)
    proposals[41] = agent.revise(proposals[41], transfer("11.00"))

    assert refused(reviewer.finish(signed), 409, "stale")["proposal"] == proposals[41]["id"]
    assert {agent.status(proposal) for proposal in proposals} == {"proposal"}
    assert {each["status"] for each in reviewer.approve(*proposals)["items"]} == {"authorized"}


def test_racing_approvals_authorize_once(console, agent):
    for _ in range(5):
        proposal = agent.propose(transfer("20000.00"))
        people = (console.reviewer, console.second, console.third)
        responses = at_once(*[(person.finish, person.sign("approve", proposal)) for person in people])

        assert sorted(response.status_code for response in responses) == [200, 200, 409]
        assert console.kinds(proposal).count("proposal.authorized") == 1


def test_a_rejection_that_races_an_approval_wins(console, agent, reviewer):
    for _ in range(5):
        proposal = agent.propose(tool_call())
        approval, rejection = reviewer.sign("approve", proposal), console.second.sign("reject", proposal)
        _, rejected = at_once((reviewer.finish, approval), (console.second.finish, rejection))
        assert (rejected.status_code, agent.status(proposal)) == (200, "rejected")


def test_an_approval_after_the_expiry_loses_even_before_the_sweep(console, agent, reviewer):
    proposal = agent.propose(tool_call(expires_in=60))
    signed = reviewer.sign("approve", proposal)
    with time_machine.travel(timezone.now() + timedelta(seconds=61)):
        assert "expired" in refused(reviewer.finish(signed), 409, "too_late")["detail"]
        expiry.expire_overdue()
    assert agent.status(proposal) == "expired"
    assert "review.approved" not in console.kinds(proposal)
