"""What policy keeps from a reviewer is hidden on every route."""

import re

import pytest
from django.urls import get_resolver

from approvals.oversight import indexing
from audit import checkpoints
from tests.audit.evidence import proven
from tests.operations.test_routes import routes
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, proposed, work

RESTRICTED = DEMO_POLICY.replace("mode: gate", "mode: gate\n    visible_to: [hr]\n    report_within: 1s")
SECRET = "dismiss7"


@pytest.fixture
def hr(console):
    console.adopt(RESTRICTED)
    return console.add_person("reviewer:hr")


def secret(agent, **rest):
    return agent.propose(tool_call(tool=SECRET, **rest))


def test_every_address_of_a_hidden_proposal_answers_as_a_missing_one_does(console, agent, reviewer, hr):
    proposal = secret(agent)
    own = [route for route in routes(get_resolver().url_patterns) if route.startswith("proposals/")]
    assert len(own) > 8
    for route in own:
        hidden, missing = ("/" + route.replace("*", id, 1).replace("*", "0") for id in (proposal["id"], "0" * 32))
        for ask in (reviewer.get, reviewer.submit):
            assert ask(hidden).status_code == ask(missing).status_code >= 400, route
    assert reviewer.get(f"/batch?pick={proposal['id']}.{proposal['assessment'][-12:]}").status_code == 404
    assert SECRET not in refused(reviewer.begin("reject", agent.propose(), proposal), 404, "not_found")["detail"]
    for person in (hr, console.compliance, console.admin):
        assert SECRET in person.page(proposal)
    assert console.treasurer.get(proposal["review_url"]).status_code == 404
    hr.approve(proposal)
    assert "(reviewer:hr) was met" in proven(proposal)


def test_lists_and_searches_leave_it_out_even_once_policy_drops_the_action(console, agent, reviewer, hr):
    waiting, closed, payment = secret(agent), secret(agent, rationale="Other"), agent.propose(transfer())
    hr.decide("reject", closed, other := agent.propose())
    checkpoints.advance()
    indexing.update_for_page()
    queries = ["show=mine", "show=open", "show=closed", f"show=open&q={waiting['id']}", "show=closed&action=tool.call"]
    for query in [*queries, f"show=open&q={SECRET}", f"show=closed&q={SECRET}"]:
        assert re.search(f"{waiting['id']}|{closed['id']}", hr.page(f"/?{query}").partition("</form>")[2]), query
        assert not re.search(f"proposals/({waiting['id']}|{closed['id']})", reviewer.page(f"/?{query}")), query
    assert payment["id"] in reviewer.page("/?show=open")
    assert SECRET not in reviewer.page(hr.get(f"/proposals/{other['id']}/receipt").headers["Location"])

    console.adopt("actions: {payment.transfer: {executor: bank}}")
    assert SECRET not in reviewer.page("/?show=closed")
    assert reviewer.get(closed["review_url"]).status_code == 404


def test_an_administrator_sees_it_but_only_its_groups_can_reject(console, agent, hr):
    proposal = secret(agent)
    refused(console.add_person("reviewer", "administrator").begin("reject", proposal), 403, "not_a_reviewer")
    assert hr.decide("reject", proposal)["items"][0]["status"] == "rejected"


def test_what_was_open_before_the_restriction_is_hidden_too(console, agent, reviewer):
    proposal = secret(agent)
    console.adopt(RESTRICTED)
    assert proposal["id"] not in reviewer.page("/")
    refused(reviewer.begin("approve", proposal), 404, "not_found")


def test_its_run_and_its_settlement_are_hidden_with_it(console, agent, reviewer, hr, later):
    proposal = secret(agent, run="run-1")
    run = re.search(r"/runs/\w+", hr.page(proposal))[0]
    assert reviewer.get(run).status_code == 404
    hr.approve(proposal)
    ok(agent.act(proposal, "claim"))
    later(minutes=10)
    fields = {"proposal": proposal["id"], "outcome": "failed", "evidence": "I looked, and it did not run."}
    assert reviewer.submit("/execution/settle", **fields).status_code == 404
    settlement = proposed(hr.submit("/execution/settle", **fields))
    assert reviewer.get(settlement["review_url"]).status_code == 404
    for path in ("/", "/?show=open", "/execution"):
        assert SECRET not in reviewer.page(path)
    assert SECRET in hr.page("/")


def test_a_hidden_proposal_that_undoes_a_visible_one_is_not_named_there(agent, reviewer, hr, bank):
    reviewer.approve(payment := agent.propose())
    work(bank)
    secret(agent, compensates=payment["id"])
    assert SECRET not in reviewer.page(payment)
    assert SECRET in hr.page(payment)


def test_restricted_payments_are_kept_off_the_freeze_and_bank_pages(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("executor: bank", "executor: bank\n    visible_to: [finance]"))
    finance, payment = console.add_person("reviewer:finance"), agent.propose()
    finance.approve(payment)
    finance.ask("freeze", reason="To look at what waits")
    for person, sees in ((finance, True), (console.treasurer, True), (reviewer, False)):
        assert (payment["id"] in person.page("/freeze")) == sees
        assert (person.get("/execution/sepa").status_code == 200) == sees
