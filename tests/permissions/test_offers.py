"""Approve and allow similar."""

from datetime import timedelta

import pytest

from approvals.actions import BUILT_IN
from approvals.drills import creation
from approvals.permissions import suggestions
from approvals.proposals.models import Proposal
from tests.audit.evidence import proven
from tests.permissions.support import MATCH, PAYMENTS_POLICY, approve_and_allow_similar, is_covered, offer, write
from tests.support.clients import STRANGER, ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, work

BUTTON = "Approve and allow similar"


def test_one_signature_approves_the_call_and_allows_similar_ones(console, reviewer):
    agent, profile = console.add_agent(actions=["tool.call"]), {"model": "alpha"}  # which may not ask for one itself
    call = agent.propose(write(profile=profile))
    assert "can lead out" in reviewer.page(call)
    permission = approve_and_allow_similar(reviewer, call)
    assert (agent.status(call), agent.status(permission)) == ("authorized", "succeeded")
    assert agent.document(permission).json()["parameters"]["match"] == MATCH
    actors = {each.kind.name: each.actor for each in console.events(permission)}
    assert actors["permission.offered"] == reviewer.id
    assert actors["proposal.submitted"] == Proposal.objects.get(id=call["id"]).proposer
    assert "Offered to" in reviewer.page(f"/proposals/{permission['id']}")
    assert not is_covered(agent, write("/srv/other/a", profile=profile))
    assert "standing permission" in proven(agent.propose(write(profile=profile)))


def test_two_reviewers_sign_the_same_offer(console, agent):
    console.add_rules("  - {name: two, title: Two, actions: [tool.call], require: {any: 2}}\n")
    call = agent.propose(write())
    assert "the permission still needs" in console.reviewer.page(call)
    first = approve_and_allow_similar(console.reviewer, call)
    assert not is_covered(agent)
    assert approve_and_allow_similar(console.second, call)["id"] == first["id"]
    assert is_covered(agent)


def test_a_second_click_offers_nothing_more_and_an_unsigned_offer_covers_nothing(agent, reviewer):
    call = agent.propose(write())
    assert ok(offer(reviewer, call)) == ok(offer(reviewer, call))
    assert not is_covered(agent)


def test_an_offer_reaches_the_inbox_only_once_it_is_signed(console, agent):
    console.add_rules("  - {name: two, title: Two, actions: [tool.call], require: {any: 2}}\n")
    call = agent.propose(write())
    [offered] = ok(offer(console.reviewer, call))["items"]  # and the passkey's prompt is cancelled
    for person in (console.reviewer, console.second):
        assert call["id"] in person.page("/")
        assert offered["proposal"] not in person.page("/")
    approve_and_allow_similar(console.reviewer, call)
    assert offered["proposal"] in console.second.page("/")


def test_only_what_the_page_said_is_offered_and_only_by_who_can_approve(console, agent, reviewer):
    call = agent.propose(write())
    shown = reviewer.page(call).split('data-terms="')[1].split('"')[0]
    refused(offer(console.treasurer, call, shown), 403, "not_a_reviewer")
    console.adopt(DEMO_POLICY.replace(": 1d", ": 10m"))
    refused(offer(reviewer, call, shown), 409, "stale")
    agent.revise(call, write("/srv/other/a"))
    refused(offer(reviewer, call), 409, "stale")
    assert Proposal.objects.count() == 1


def test_nothing_is_offered_that_would_cover_nothing(console, agent, reviewer):
    assert BUTTON not in reviewer.page(agent.propose(transfer()))
    console.adopt(
        PAYMENTS_POLICY
        + "  - {name: two, title: Two, actions: [tool.call], when: parameters.tool == 'drop', require: {any: 2}}\n"
    )
    assert BUTTON in reviewer.page(agent.propose(transfer()))
    assert BUTTON not in reviewer.page(agent.propose(transfer(payee=STRANGER)))
    assert BUTTON not in reviewer.page(agent.propose(tool_call(tool="drop")))
    for long in ("x" * 2001, "x" * 30_000, "two\nlines"):
        assert BUTTON not in reviewer.page(agent.propose(tool_call({"query": long})))


def test_similar_payments_go_to_the_same_payee_for_no_more(console, agent, reviewer):
    console.adopt(PAYMENTS_POLICY)
    payment = agent.propose(transfer("20.00"))
    assert "The most that it can cost is <b>€100.00</b>" in reviewer.page(payment)
    approve_and_allow_similar(reviewer, payment)
    assert [is_covered(agent, transfer(amount)) for amount in ("20.00", "20.01")] == [True, False]


def test_a_drill_looks_the_same_and_no_permission_comes_of_it(console, agent, reviewer, bank):
    console.adopt(PAYMENTS_POLICY)
    reviewer.approve(agent.propose(transfer("20.00", reference="Paper")))
    work(bank)
    drill = creation.create_drill(actor="console", flaws=("tenfold",))
    shown = {"id": drill.id, "fingerprint": drill.fingerprint, "review_url": drill.get_absolute_url()}
    assert ok(offer(reviewer, shown)) == {"items": []}
    assert not Proposal.objects.filter(action="permission.request").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "/usr/bin/ls -l"},
        *({"path": path} for path in ("/a", "/etc/hosts", "/home/ada/notes.txt", "notes/a.txt", "/a/b/../c")),
        {"cwd": "/Users/ada/"},
        {"id": 7},
    ],
)
def test_what_is_not_known_to_be_safe_to_vary_stays_exact(arguments):
    terms = suggestions.terms_for(BUILT_IN["tool.call"], {"tool": "t", "arguments": arguments}, None, timedelta(days=1))
    [(name, value)] = arguments.items()
    assert terms["match"] == {"/tool": {"one_of": ["t"]}, f"/arguments/{name}": {"one_of": [value]}}
