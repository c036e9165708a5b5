"""Widening authority takes a second administrator. Narrowing it takes one person, at once."""

import html
import re

import pytest

from approvals.control import apply_changes, catalogue
from approvals.identity import authority, directory
from approvals.identity.models import Token
from approvals.policy import store
from approvals.policy.models import Budget, Payee
from approvals.proposals.models import Proposal
from tests.support.clients import STRANGER, SUPPLIES, Agent, ok, refused, tool_call, transfer
from tests.support.console import ACCOUNT, DEMO_POLICY, client, proposed, work

BUDGET = {"holder": ACCOUNT, "currency": "EUR", "period": "month"}


def the_agent(console, **changes):
    return {
        "agent": console.agent_id,
        "name": "payables-agent",
        "owner": console.admin.id,
        "actions": ["payment.transfer", "tool.call"],
    } | changes


def roles(person):
    return set(directory.current().people[person.id].roles)


WIDENING = {
    "add_person": (
        lambda c: {"name": "New", "role": "Reviewer: finance"},
        lambda c: "New" in [each.name for each in directory.current().people.values()],
    ),
    "grant_role": (lambda c: {"person": c.admin.id, "role": "reviewer"}, lambda c: "reviewer" in roles(c.admin)),
    "set_agent": (
        lambda c: the_agent(c, owner=c.reviewer.id),
        lambda c: directory.current().agents[c.agent_id].owner_id == c.reviewer.id,
    ),
    "set_payee": (lambda c: STRANGER | {"standing": "known"}, lambda c: Payee.objects.filter(**STRANGER).exists()),
    "set_budget": (
        lambda c: BUDGET | {"limit": "20,000,000"},
        lambda c: Budget.objects.filter(limit=20_000_000_00).exists(),
    ),
    "remove_budget": (lambda c: BUDGET, lambda c: Budget.objects.count() == 1),
    "adopt_policy": (
        lambda c: {"source": DEMO_POLICY + "# more"},
        lambda c: "# more" in store.in_force(authority.version()).source,
    ),
}
NARROWING = {
    "revoke_role": (lambda c: {"person": c.reviewer.id, "role": "reviewer"}, lambda c: not roles(c.reviewer)),
    "remove_person": (
        lambda c: {"person": c.reviewer.id},
        lambda c: not directory.current().people[c.reviewer.id].passkeys,
    ),
    "revoke_passkey": (
        lambda c: {"person": c.reviewer.id, "passkey": c.reviewer.passkey.id},
        lambda c: c.reviewer.get("/").is_redirect,
    ),
    "set_agent": (
        lambda c: the_agent(c, actions=["tool.call"], most_open="5"),
        lambda c: c.agent.send(transfer()).status_code == 403,
    ),
    "end_token": (lambda c: {"token": Token.objects.get().id}, lambda c: c.agent.send(transfer()).status_code == 401),
    "set_payee": (
        lambda c: SUPPLIES | {"name": "Typed otherwise", "standing": "blocked"},
        lambda c: c.agent.propose()["status"] == "denied",
    ),
    "set_budget": (lambda c: BUDGET | {"limit": "0"}, lambda c: Budget.objects.filter(limit=0).exists()),
    "freeze": (lambda c: {"reason": "A drill"}, lambda c: bool(directory.current().freezes)),
}


@pytest.mark.parametrize("action", WIDENING)
def test_granting_takes_a_second_administrator(console, action):
    fields, is_done = WIDENING[action]
    response = console.admin.ask(action, **fields(console))
    proposal = proposed(response)
    apply_changes.apply_authorized()
    assert not is_done(console)

    refused(console.admin.begin("approve", proposal), 403, "cannot_approve")
    refused(console.reviewer.begin("approve", proposal), 403, "not_a_reviewer")
    assert html.escape(proposal["summary"]) in console.other_admin.page(proposal)
    assert console.countersign(response).status == "succeeded"
    assert is_done(console)


@pytest.mark.parametrize("action", NARROWING)
def test_restricting_takes_one_person_at_once(console, action):
    fields, is_done = NARROWING[action]
    assert not is_done(console)
    assert console.admin.ask(action, **fields(console)).headers["HX-Refresh"]
    assert is_done(console)
    assert not Proposal.objects.filter(executor="console").exists()


def test_no_other_role_changes_anything(console):
    for action, (fields, _) in (WIDENING | NARROWING).items():
        assert console.compliance.ask(action, **fields(console)).status_code == 403, action
        assert console.second.ask(action, **fields(console)).status_code == (200 if action == "freeze" else 403), action


def test_no_form_gives_a_500_or_takes_what_the_console_derives(console):
    for action, kind in catalogue.change_classes().items():
        for rubbish in ("", "x", "\x00", "-1", "9" * 30):
            response = console.admin.ask(action.removeprefix("console."), **dict.fromkeys(kind.model_fields, rubbish))
            assert 400 <= response.status_code < 500, (action, rubbish)


def test_a_mistake_in_a_policy_is_shown_with_its_line(console):
    response = console.admin.ask("adopt_policy", source=DEMO_POLICY.replace("payee.total_24h", "payee.total"))
    assert response.status_code == 422
    assert "line 14, rules.0.check" in response.text


def test_an_approval_cannot_undo_what_was_done_in_between(console):
    response = console.admin.ask("set_payee", **STRANGER, standing="known")
    console.other_admin.ask("set_payee", **STRANGER, standing="blocked")

    assert console.countersign(response).status == "failed"
    assert Payee.objects.get(**STRANGER).standing == "blocked"


def test_a_change_dies_with_its_proposers_role(console):
    response = console.admin.ask("grant_role", person=console.admin.id, role="reviewer")
    console.other_admin.ask("revoke_role", person=console.admin.id, role="administrator")
    assert console.countersign(response).status == "failed"


def test_removing_the_other_administrator_is_no_way_round_them(console):
    console.admin.ask("remove_person", person=console.other_admin.id)
    proposal = proposed(console.admin.ask("set_payee", **STRANGER, standing="known"))

    refused(console.admin.begin("approve", proposal), 403, "cannot_approve")
    assert "Too few people can sign" in console.admin.page(proposal)


def test_whoever_was_shown_a_token_cannot_approve_for_its_agent(console, agent):
    both = console.add_person("administrator", "reviewer")
    before = agent.propose()
    console.countersign(both.submit("/admin/tokens", agent=console.agent_id))
    refused(both.begin("approve", agent.propose()), 403, "cannot_approve")
    console.reviewer.approve(before)


def test_a_token_is_rotated(console, agent, later):
    response = console.admin.submit("/admin/tokens", agent=console.agent_id, others_end_in_hours="1", lasts_days="2")
    successor = Agent(client(), re.search(r"cs_[\w-]+", response.text)[0])
    refused(successor.send(tool_call()), 401, "unknown_token")
    console.countersign(response)

    assert successor.read(agent.propose())
    later(hours=1)
    refused(agent.send(tool_call()), 401, "ended_token")
    successor.propose()
    later(days=2)
    refused(successor.send(tool_call()), 401, "ended_token")


@pytest.mark.parametrize("everything", [True, False])
def test_a_freeze_stops_dispatch_until_two_lift_it(console, agent, reviewer, bank, everything):
    other = console.add_agent()
    paid, gated, others = agent.propose(), agent.propose(tool_call()), other.propose()
    reviewer.approve(paid, gated, others)
    reviewer.ask("freeze", reason="Odd invoices", agent="" if everything else console.agent_id)
    work(bank)

    refused(agent.act(gated, "claim"), 409, "on_hold")
    assert (agent.status(paid), other.status(others)) == ("authorized", "authorized" if everything else "succeeded")
    response = console.admin.ask("lift_freeze", freeze=directory.current().freezes[0].id)
    work(bank)
    assert agent.status(paid) == "authorized"

    console.countersign(response)
    work(bank)
    assert (agent.status(paid), ok(agent.act(gated, "claim"))["status"]) == ("succeeded", "executing")


def test_the_set_up_pages_are_for_administrators_and_compliance_reads_them(console):
    pages = [
        "people",
        f"people/{console.reviewer.id}",
        "agents",
        f"agents/{console.agent_id}",
        "payees",
        "budgets",
        "policy",
    ]
    for page in pages:
        assert "hx-post" in console.admin.page(f"/admin/{page}")
        assert "hx-post" not in console.compliance.page(f"/admin/{page}")
        assert console.reviewer.get(f"/admin/{page}").status_code == 403
