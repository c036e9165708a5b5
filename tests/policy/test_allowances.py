import re
from datetime import timedelta
from functools import partial

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.identity.models import Token
from tests.support import clients
from tests.support.clients import STRANGER, ok
from tests.support.console import DEMO_POLICY, work
from tests.views.reading import words

PROFILE = {"model": "small"}
transfer, tool_call = (partial(body, profile=PROFILE) for body in (clients.transfer, clients.tool_call))

ALLOW = """
allow:
  - name: small
    title: Small invoices
    action: payment.transfer
    when: agent.name == "payables-agent"
    up_to: {EUR: 200}
    up_to_24h: {EUR: 500}
    owner: Head of accounts payable
    justification: None was disputed.
    review_by: REVIEW
    sample: 50%
  - {name: reads, title: Reads, action: tool.call, when: parameters.tool == "ls", times_24h: 2,
     owner: Head of platform, justification: Harmless., review_by: REVIEW, sample: 50%}
"""


@pytest.fixture(autouse=True)
def draw(console, monkeypatch):
    """The next draws are misses, unless a test says otherwise."""
    console.adopt(DEMO_POLICY + ALLOW.replace("REVIEW", str(timezone.now().date() + timedelta(days=3))))
    console.qualify(PROFILE)
    draws = []
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: draws.pop(0) if draws else 5000)
    return draws


def test_it_is_recorded_as_policys_act_and_no_persons(console, agent, bank):
    proposal = agent.propose(transfer("200.00"))
    assert proposal["status"] == "authorized"
    work(bank)

    assert agent.status(proposal) == "succeeded"
    [authorized] = [event for event in console.events(proposal) if event.kind.name == "proposal.authorized"]
    assert (authorized.actor, authorized.body["signatures"]) == ("policy", [])


@pytest.mark.parametrize(
    "body", [transfer("200.01"), transfer("1", currency="USD"), transfer("1", payee=STRANGER), tool_call(tool="rm")]
)
def test_outside_its_limits_or_with_a_warning_a_person_decides(agent, body):
    assert agent.propose(body)["status"] == "proposal"


def test_its_limits_add_up_over_a_day(agent):
    statuses = [agent.propose(transfer(amount))["status"] for amount in ("200", "200", "101", "100", "0.01")]
    assert statuses == ["authorized", "authorized", "proposal", "authorized", "proposal"]
    assert [agent.propose(tool_call(tool="ls"))["status"] for _ in range(3)] == ["authorized", "authorized", "proposal"]


def test_it_lapses_after_its_review_date_even_for_what_it_had_authorized(console, agent, bank, target, later):
    before = agent.propose(transfer("1"))
    later(days=4)
    work(bank)

    assert (agent.status(before), agent.propose(transfer("1"))["status"], target.orders) == ("proposal", "proposal", [])
    ok(console.admin.sign_in())
    assert "no longer approves anything" in console.admin.page("/admin/policy")


@pytest.mark.parametrize("dodge", ["withdraw", "revisions"])
def test_a_sample_goes_to_a_person_and_cannot_be_drawn_again(agent, draw, dodge):
    draw.append(4999)
    sampled = agent.propose(transfer("1"))
    assert sampled["status"] == "proposal"
    assert agent.propose(transfer("1"))["status"] == "authorized"

    assert agent.act(sampled, dodge, transfer("1")).is_success
    assert agent.propose(transfer("1"))["status"] == "proposal"


def test_a_revision_of_what_policy_authorized_goes_to_a_person(agent):
    assert agent.revise(agent.propose(transfer("1")), transfer("2"))["status"] == "proposal"


def test_after_a_token_is_revoked_what_no_person_signed_goes_to_a_person(console, agent, reviewer, bank, target):
    allowed, claimable = agent.propose(transfer("200")), agent.propose(tool_call(tool="ls"))
    reviewer.approve(signed := agent.propose(transfer("300")))
    [leaked] = Token.objects.filter(agent=console.agent_id)
    issuing = console.admin.submit("/admin/tokens", agent=console.agent_id)
    console.countersign(issuing)
    agent = clients.Agent(agent.http, re.search(r"cs_[\w-]{40,}", issuing.text)[0])
    assert console.admin.ask("end_token", token=leaked.id).status_code == 200
    afterwards = agent.propose(transfer("100"))
    work(bank)

    assert agent.act(claimable, "claim").status_code == 409
    statuses = [agent.status(each) for each in (allowed, claimable, signed, afterwards)]
    assert statuses == ["proposal", "proposal", "succeeded", "succeeded"]
    assert "Whoever had the token may have proposed it" in reviewer.page(allowed)
    call_command("replay", allowed["id"])
    reviewer.approve(agent.read(allowed))
    work(bank)
    assert (agent.status(allowed), len(target.orders)) == ("succeeded", 3)


def test_the_page_names_the_allowance_by_its_title(agent, reviewer):
    page = words(reviewer.page(agent.propose(transfer("20.00"))))
    assert re.search("Authorized by policy, under “ ?Small invoices ?”", page)
