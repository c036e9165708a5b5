from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from tests.support.clients import ok, refused, transfer
from tests.support.console import DEMO_POLICY, work


def dated(days, **rest):
    body = transfer(**rest)
    body["parameters"]["execute_on"] = str(timezone.now().date() + timedelta(days=days))
    return body


def test_a_transfer_waits_for_its_date_and_can_be_stopped_until_then(console, agent, reviewer, bank, later):
    kept, stopped = agent.propose(dated(10)), agent.propose(dated(10))
    assert "execute_on" in agent.document(kept).json()["parameters"]
    reviewer.approve(kept, stopped)
    later(days=9)
    work(bank)
    expiry.expire_overdue()
    ok(console.second.sign_in())
    console.second.decide("reject", stopped)
    assert agent.status(kept) == "authorized"

    later(days=1)
    work(bank)
    assert (agent.status(kept), agent.status(stopped)) == ("succeeded", "rejected")


@pytest.mark.parametrize("rest", [{}, {"expires_in": 400 * 86400}])
def test_a_transfer_can_be_dated_a_year_ahead(agent, reviewer, bank, later, rest):
    reviewer.approve(proposal := agent.propose(dated(366, **rest)))
    later(days=366)
    expiry.expire_overdue()
    work(bank)
    assert Proposal.objects.get(id=proposal["id"]).status == "succeeded"


def test_a_gate_does_not_open_before_the_date(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("executor: bank", "mode: gate"))
    reviewer.approve(proposal := agent.propose(dated(2)))
    refused(agent.act(proposal, "claim"), 409, "on_hold")


@pytest.mark.parametrize(
    ("days", "rest", "field"),
    [
        (-2, {}, "execute_on"),
        (367, {}, "execute_on"),
        (3, {"expires_in": 3600}, "expires_in"),
        (3, {"expires_in": 94 * 86400}, "expires_in"),
    ],
)
def test_a_date_that_cannot_be_kept_is_refused(agent, days, rest, field):
    assert refused(agent.send(dated(days, **rest)), 422, "invalid")["field"].endswith(field)
