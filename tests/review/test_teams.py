"""Alternatives, an owner's confirmation, roles that end and stand-ins: in the console and in the offline verifier."""

from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from approvals.control import end_dates
from approvals.identity import people
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from audit import bundle
from audit.proof.content_reader import VerificationError
from audit.proof.quorum import Quorum, Requirement, seat_for
from tests.audit.evidence import agents_copy, findings, proven
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, proposed

OWNER_CONFIRMS = DEMO_POLICY.replace("mode: gate", "mode: gate\n    owner_confirms: true")
SEATS = st.sets(st.sampled_from(["reviewer:a", "reviewer:b", "reviewer:c"]), min_size=1).map(seat_for)


def day(offset):
    return (timezone.now().date() + timedelta(days=offset)).isoformat()


def require(console, terms):
    console.add_rules(f"\n  - {{name: it, title: It, require: {{{terms}}}}}")


def call(agent):
    return agent.propose(tool_call())


def in_inbox(person, proposal):
    return proposal["id"] in person.page("/")


@given(st.lists(st.lists(SEATS | st.just("reviewer"), min_size=1, max_size=3), max_size=3), st.data())
def test_the_strictest_requirement_is_never_met_before_each_of_its_parts(quorums, data):
    parts = [Requirement((Quorum(tuple(seats)),)) for seats in quorums]
    signers = data.draw(st.lists(SEATS.map(lambda seat: {"reviewer", *seat.split("|")}), max_size=5))
    if not Requirement.strictest(*parts).missing(signers):
        assert not any(part.missing(signers) for part in parts)


def test_finance_or_the_cfo(console, agent, reviewer):
    finance, cfo = console.add_person("reviewer:finance"), console.add_person("reviewer:cfo")
    require(console, "finance or cfo: 1")
    for signer in (finance, cfo):
        proposal = call(agent)
        assert (in_inbox(signer, proposal), in_inbox(reviewer, proposal)) == (True, False)
        assert "1 of cfo or finance" in signer.page(proposal)
        refused(reviewer.begin("approve", proposal), 403, "not_a_reviewer")
        signer.approve(proposal)
        assert "(reviewer:cfo or reviewer:finance) was met" in proven(proposal)


def test_a_rule_for_finance_also_meets_one_for_finance_or_the_cfo():
    finance, either = (Requirement((Quorum((seat,)),)) for seat in ("reviewer:f", "reviewer:c|reviewer:f"))
    assert Requirement.strictest(either, finance) == finance
    assert (finance.implies(either), either.implies(finance)) == (True, False)


def test_an_owner_confirms_tool_calls_only_where_policy_says_so(console, reviewer):
    agent = console.add_agent(owner=reviewer)
    refused(reviewer.begin("approve", call(agent)), 403, "cannot_approve")
    console.adopt(OWNER_CONFIRMS)
    proposal, payment = call(agent), agent.propose()
    assert (in_inbox(reviewer, proposal), in_inbox(reviewer, payment)) == (True, False)
    refused(reviewer.begin("approve", payment), 403, "cannot_approve")
    reviewer.approve(proposal)
    assert ok(agent.act(proposal, "claim"))["status"] == "executing"
    assert "Void" not in proven(proposal) + findings(agents_copy(agent, proposal))
    assert "no longer counts" not in reviewer.page(proposal)

    console.adopt(OWNER_CONFIRMS + "\n  - {name: it, title: It, require: {any: 1}}")
    refused(reviewer.begin("approve", call(agent)), 403, "cannot_approve")


@pytest.mark.parametrize("change", ["policy", "owner"])
def test_an_owners_confirmation_lapses_before_the_claim(console, agent, change):
    console.adopt(OWNER_CONFIRMS)
    proposal = call(agent)
    console.admin.approve(proposal)
    assert "as the agent's owner" in proven(proposal)
    if change == "policy":
        console.adopt(DEMO_POLICY)
    else:
        fields = {"agent": console.agent_id, "name": "payables-agent", "actions": ["tool.call"]}
        console.countersign(console.admin.ask("set_agent", owner=console.reviewer.id, **fields))
    assert agent.act(proposal, "claim").status_code == 409
    assert agent.status(proposal) == "proposal"
    assert "Void" in proven(proposal)


@pytest.mark.parametrize("action", ["payment.transfer: {mode: gate", "tool.call: {executor: bank"])
def test_no_policy_lets_an_owner_confirm_a_payment_or_what_the_console_carries_out(action):
    with pytest.raises(ConfigError, match="never a payment"):
        Policy(f"actions:\n  {action}, owner_confirms: true}}")


def test_a_role_ends_after_its_last_day_with_no_worker(console, agent, reviewer, later):
    require(console, "finance: 1")
    console.countersign(console.admin.ask("grant_role", person=reviewer.id, role="reviewer:finance", last_day=day(0)))
    sent, unsent = call(agent), call(agent)
    reviewer.approve(sent, unsent)
    ok(agent.act(sent, "claim"))
    later(days=1, minutes=2)

    assert agent.act(unsent, "claim").status_code == 409
    assert "lost the role" in proven(unsent)
    ok(reviewer.sign_in())
    refused(reviewer.begin("approve", unsent), 403, "not_a_reviewer")
    end_dates.record_passed()
    assert console.last_event().kind.name == "role.revoked"
    assert "Void" not in proven(sent)
    assert "no longer counts" not in reviewer.page(sent)


def test_one_administrator_shortens_a_role_and_two_extend_it(console, agent, reviewer, later):
    terms = {"person": reviewer.id, "role": "reviewer"}
    assert console.admin.ask("limit_role", last_day=day(-1), **terms).status_code == 409
    assert console.admin.ask("limit_role", last_day=day(0), **terms).status_code == 200
    assert console.admin.ask("limit_role", last_day=day(5), **terms).status_code == 409
    proposal = call(agent)
    reviewer.approve(proposal)
    assert console.countersign(console.admin.ask("grant_role", **terms)).status == "succeeded"
    later(days=1, minutes=2)
    ok(agent.act(proposal, "claim"))
    assert "Void" not in proven(proposal)


def test_the_verifier_refuses_an_approval_after_the_last_day(console, agent, reviewer, later, monkeypatch):
    console.admin.ask("limit_role", person=reviewer.id, role="reviewer", last_day=day(0))
    proposal = call(agent)
    reviewer.approve(proposal)
    later(days=1, minutes=2)
    monkeypatch.setattr("approvals.identity.directory._ended_at", lambda row, now: None)  # a console that cheats
    ok(agent.act(proposal, "claim"))
    with pytest.raises(VerificationError, match="quorum was not met"):
        findings(bundle.build(proposal["id"]))


@pytest.fixture
def cfo(console):
    return console.add_person("reviewer:cfo")


def ask_for_stand_in(absent, stand_in, first=0, last=0):
    dates = {"first_day": day(first), "last_day": day(last)}
    absent.submit("/notifications/away", **dates)
    return absent.ask("name_stand_in", person=absent.id, stand_in=stand_in.id, groups=["reviewer:cfo"], **dates)


def test_a_stand_in_signs_on_those_days_only(console, agent, reviewer, cfo, later):
    require(console, "cfo: 1")
    console.countersign(ask_for_stand_in(cfo, reviewer, 1, 1))
    assert "stands in for" in reviewer.page("/notifications")
    sent, unsent = call(agent), call(agent)
    refused(reviewer.begin("approve", sent), 403, "not_a_reviewer")
    later(days=1)
    ok(reviewer.sign_in())
    assert in_inbox(reviewer, sent)
    reviewer.approve(sent, unsent)
    ok(agent.act(sent, "claim"))
    later(days=1, minutes=2)

    assert agent.act(unsent, "claim").status_code == 409
    assert "no longer stands in" in proven(unsent)
    end_dates.record_passed()
    assert f"as the stand-in for Newcomer ({cfo.id})" in proven(sent)
    assert "as the stand-in for" in findings(agents_copy(agent, sent))


def test_a_stand_in_takes_an_administrator_who_is_neither_of_the_two(console, cfo):
    both = console.add_person("reviewer", "administrator")
    request = proposed(ask_for_stand_in(cfo, both))
    refused(both.begin("approve", request), 403, "cannot_approve")
    refused(cfo.begin("approve", request), 403, "not_a_reviewer")
    assert ask_for_stand_in(console.reviewer, both).status_code == 409  # not a group of theirs
    fields = {"person": cfo.id, "stand_in": both.id, "first_day": day(0), "last_day": day(0)}
    assert both.ask("name_stand_in", groups=["reviewer:cfo"], **fields).status_code == 403


def test_a_stand_in_has_no_more_than_the_absent_person(console, agent, reviewer, cfo):
    require(console, "cfo: 2")
    console.countersign(ask_for_stand_in(cfo, reviewer))
    first, second, own = call(agent), call(agent), call(console.add_agent(owner=cfo))
    cfo.approve(first)
    reviewer.approve(second)
    for person, proposal in ((reviewer, first), (cfo, second), (reviewer, own)):
        refused(person.begin("approve", proposal), 403, "cannot_approve")
    assert not any(in_inbox(reviewer, each) for each in (first, own))

    console.change(people.set_roles, cfo.id, ["reviewer"])
    assert "no longer stands in" in proven(second)


def test_coming_back_ends_the_stand_in(console, agent, reviewer, cfo):
    require(console, "cfo: 1")
    console.countersign(ask_for_stand_in(cfo, reviewer, 0, 5))
    proposal = agent.propose(transfer())
    cfo.submit("/notifications/back")
    refused(reviewer.begin("approve", proposal), 403, "not_a_reviewer")
    assert "stand_in.ended" in console.kinds()


def test_a_stand_in_who_is_named_again_signs_again_and_only_as_a_reviewer(console, agent, reviewer, cfo):
    require(console, "cfo: 2")
    console.countersign(ask_for_stand_in(cfo, reviewer))
    reviewer.approve(proposal := call(agent))
    cfo.ask("end_stand_in", person=cfo.id)
    console.countersign(ask_for_stand_in(cfo, reviewer))
    assert in_inbox(reviewer, proposal)
    console.change(people.set_roles, reviewer.id, ["treasurer"])
    refused(reviewer.begin("approve", proposal), 403, "not_a_reviewer")
