"""What a permission in force covers, and what it never does."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from approvals.demo import policies
from approvals.intake import submit
from approvals.policy import budgets
from approvals.review import authorize
from audit import sql
from tests.audit.evidence import proven
from tests.permissions.support import (
    PAYMENTS_POLICY,
    TO_SUPPLIES,
    approve_and_allow_similar,
    asking,
    grant,
    is_covered,
    revoke,
    write,
)
from tests.support.clients import STRANGER, ok, tool_call, transfer
from tests.support.console import ACCOUNT, work


def test_only_what_matches_and_only_for_its_agent(console, agent, reviewer):
    grant(agent, reviewer)
    assert is_covered(agent)
    assert not is_covered(agent, write("/srv/apple/a.txt"))
    assert not is_covered(agent, tool_call({"path": "/srv/app/a", "mode": "777"}, "write_file"))
    assert not is_covered(agent, tool_call({"path": "/srv/app/a"}, "delete_file"))
    assert not is_covered(console.add_agent())
    assert not is_covered(agent, asking())
    assert not is_covered(agent, write(attachments=[ok(agent.upload(b"%PDF-1.4"), 201)["id"]]))


def test_never_a_revision(agent, reviewer):
    grant(agent, reviewer, times=1)
    assert agent.revise(agent.propose(write()), write())["status"] == "proposal"
    assert is_covered(agent)  # the revised one gave its use back


def test_never_a_repeat_of_a_rejected_call_however_many_look_like_it(agent, reviewer):
    def call(number):  # its summary is cut before the path
        return tool_call({"content": "x" * 200, "path": f"/srv/app/{number}"}, "write_file")

    for number in range(7):
        reviewer.decide("reject", agent.propose(call(number)))
    grant(agent, reviewer)
    assert [is_covered(agent, call(number)) for number in (0, 6, 7)] == [False, False, True]


@pytest.mark.parametrize("signed", [None, {"model": "alpha"}])
def test_it_belongs_to_the_profile_that_was_reported_or_its_lack(agent, reviewer, signed):
    profiles = [None, {"model": "alpha"}, {"model": "alpha", "prompt": "Other"}]
    grant(agent, reviewer, claims={"profile": signed})
    assert [is_covered(agent, write(profile=each)) for each in profiles] == [each == signed for each in profiles]
    other = next(each for each in profiles if each != signed)
    reviewer.approve(agent.propose(write(profile=other)))  # so that no warning of a changed profile stands in its way
    assert not is_covered(agent, write(profile=other))


@pytest.mark.parametrize(
    "rule",
    [
        "check: parameters.arguments.path != '/srv/app/x', otherwise: warn",
        "check: parameters.arguments.path != '/srv/app/x', otherwise: escalate, require: {any: 1}",
        "check: parameters.arguments.path != '/srv/app/x' || parameters.arguments.size < 1, otherwise: warn",
        "when: parameters.arguments.path == '/srv/app/x', require: {any: 2}",
        "when: parameters.arguments.path == '/srv/app/x', require: {finance: 1}",
    ],
)
def test_never_against_a_check_nor_beyond_what_its_signers_could_approve(console, agent, reviewer, rule):
    console.add_rules(f"  - {{name: rule, title: Rule, actions: [tool.call], {rule}}}\n")
    grant(agent, reviewer)
    assert is_covered(agent)
    assert not is_covered(agent, write("/srv/app/x"))


def test_a_coding_agent_can_be_allowed_a_command_that_no_allowance_lets_through(console, agent, reviewer):
    console.adopt(policies.read("coding-agent").source)
    build = tool_call({"command": "make test"}, "Bash")
    approve_and_allow_similar(reviewer, agent.propose(build))
    approve_and_allow_similar(reviewer, agent.propose(write()))
    assert is_covered(agent)
    assert not is_covered(agent, tool_call({"command": "make test; make deploy"}, "Bash"))
    assert "standing permission" in proven(agent.propose(build))


def test_a_sample_that_an_allowance_draws_still_goes_to_a_person(console, agent, reviewer):
    console.adopt(policies.read("coding-agent").source.replace("sample: 0%", "sample: 100%"))
    grant(agent, reviewer, match={"/tool": "any", "/arguments": "any"})
    assert not is_covered(agent, tool_call({"command": "ls"}, "Bash"))


def test_exports_and_the_case_file_name_it(console, agent, reviewer):
    permission = grant(agent, reviewer)
    call = agent.propose(write())
    exported = console.compliance.get("/timeline/export/proposals.jsonl").text
    approved_by = {row["id"]: row["approved_by"] for row in map(json.loads, exported.splitlines())}
    assert approved_by == {call["id"]: f"permission: {permission['id']}", permission["id"]: "Reviewer 1"}
    assert permission["id"] in console.compliance.page(f"/proposals/{call['id']}/case")


def test_it_ends_in_time(agent, reviewer, later):
    grant(agent, reviewer, seconds=600)
    later(seconds=590)
    assert is_covered(agent)
    later(seconds=11)
    assert not is_covered(agent)


def test_a_use_comes_back_only_if_nothing_was_sent(agent, reviewer):
    grant(agent, reviewer, times=1)
    first = agent.propose(write())
    assert not is_covered(agent)
    ok(agent.act(first, "withdraw"))
    second = agent.propose(write())
    ok(agent.act(second, "claim"))
    ok(agent.act(second, "outcome", {"status": "failed"}))
    assert not is_covered(agent)
    grant(agent, reviewer, times=1)
    assert is_covered(agent)
    proven(second)


def test_payments_stay_within_each_limit_and_count_in_running_totals(console, agent, reviewer, bank):
    console.adopt(PAYMENTS_POLICY)
    grant(agent, reviewer, **TO_SUPPLIES)
    after_its_end = transfer("1.00")
    after_its_end["parameters"]["execute_on"] = str(timezone.now().date() + timedelta(days=3))
    for other in (transfer("100.01"), transfer("1", currency="USD"), transfer("1", payee=STRANGER), after_its_end):
        proposal = agent.propose(other)
        assert proposal["status"] == "proposal"
        ok(agent.act(proposal, "withdraw"))
    paid = agent.propose(transfer("100.00"))
    work(bank)
    assert agent.status(paid) == "succeeded"
    assert [is_covered(agent, transfer(each)) for each in ("100", "50.01", "50", "0.01")] == [True, False, True, False]
    assert "€250.00 used, <b>€0.00 left" in reviewer.page("/permissions")
    large = agent.propose(transfer("9800.00"))
    reviewer.approve(large)
    assert agent.status(large) == "proposal"  # with what the permission paid, it needs two
    assert "lies within its terms" in proven(paid)


def test_never_what_the_browser_has_to_confirm(console, agent, reviewer):
    rule = "{name: shown, title: Shown, actions: [payment.transfer], when: amount > limit, limit: {EUR: 50}"
    console.adopt(f"{PAYMENTS_POLICY}  - {rule}, confirmed_by_browser: true}}\n")
    grant(agent, reviewer, **TO_SUPPLIES)
    assert [is_covered(agent, transfer(amount)) for amount in ("50", "51")] == [True, False]


@pytest.mark.parametrize("is_revoked", [False, True])
def test_permitted_is_not_funded(console, agent, reviewer, is_revoked):
    console.adopt(PAYMENTS_POLICY)
    budget = {"holder": ACCOUNT, "currency": "EUR", "period": "month"}
    console.change(budgets.set_budget, **budget, limit=1)
    permission = grant(agent, reviewer, **TO_SUPPLIES)
    payment = agent.propose(transfer("10"))
    assert payment["status"] == "unfunded"
    if is_revoked:
        revoke(reviewer, permission)
    console.change(budgets.set_budget, **budget, limit=10_000)
    authorize.authorize_funded()
    assert agent.status(payment) == ("proposal" if is_revoked else "authorized")
    proven(payment)


@pytest.mark.parametrize(
    ("terms", "body", "room"), [({"times": 3}, write, 3), (TO_SUPPLIES, lambda: transfer("100"), 2)]
)
def test_uses_and_money_hold_under_races(console, agent, reviewer, terms, body, room):
    def race(each):
        try:
            return console.submit_alone(agent, each)["status"]
        finally:
            connection.close()

    console.adopt(PAYMENTS_POLICY)
    permission = grant(agent, reviewer, **terms)
    with ThreadPoolExecutor(10) as pool:
        statuses = list(pool.map(race, [body() for _ in range(10)]))
    assert statuses.count("authorized") == room
    proven(permission)


def test_uses_hold_within_one_batch(console, agent, reviewer):
    grant(agent, reviewer, times=2)
    results = submit.submit_all([console.request(agent, write()) for _ in range(3)])
    assert [each.proposal.status for each in results] == ["authorized", "authorized", "proposal"]


def test_an_agent_with_no_permission_costs_no_query_about_them(console, agent, reviewer, monkeypatch):
    def statements():
        found, run = [], sql.rows
        with (
            monkeypatch.context() as patch,
            connection.execute_wrapper(lambda go, *rest: found.append(rest[0]) or go(*rest)),
        ):
            patch.setattr(sql, "rows", lambda statement, *values: found.append(statement) or run(statement, *values))
            console.submit_alone(other, write())
        return found

    other = console.add_agent()
    console.adopt(PAYMENTS_POLICY.replace("    permission_up_to: 1d\n", ""))
    statements()  # reads what is kept for each version
    without = statements()
    console.adopt(PAYMENTS_POLICY)
    grant(agent, reviewer)
    statements()
    assert statements() == without
    assert not any("permissions_" in statement or "'rejected' AND" in statement for statement in without)
