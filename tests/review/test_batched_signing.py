"""Signatures that arrive at the same moment share a transaction, and each fares as it would have alone."""

from functools import partial

from django.db import connection

from approvals.policy import budgets
from audit.models import Alarm
from tests.support.application import transport
from tests.support.clients import ok, refused, transfer
from tests.support.console import intruder


def finishing(*signed):
    return transport.at_once(*(partial(person.finish, signature) for person, signature in signed))


def test_they_share_one_commit(console, agent, reviewer):
    first, second, third = (agent.propose() for _ in range(3))
    answers = finishing(
        (reviewer, reviewer.sign("approve", first)),
        (console.second, console.second.sign("approve", second)),
        (reviewer, reviewer.sign("approve", third)),
    )

    assert [ok(answer)["items"] for answer in answers] == [
        [{"proposal": first["id"], "status": "authorized"}],
        [{"proposal": second["id"], "status": "authorized"}],
        [{"proposal": third["id"], "status": "authorized"}],
    ]
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*), count(DISTINCT xmin::text) FROM review_decision")
        assert cursor.fetchall() == [(3, 1)]


def test_a_bad_one_fails_alone(console, agent, reviewer):
    first, second = agent.propose(), agent.propose()
    forged = reviewer.sign("approve", first, origin="http://localhost:8001")
    bad, good = finishing((reviewer, forged), (reviewer, reviewer.sign("approve", second)))

    refused(bad, 403, "bad_signature")
    ok(good)
    assert (agent.status(first), agent.status(second)) == ("proposal", "authorized")
    assert [event.kind.name for event in console.events(first)][-1] == "refusal.signature"


def test_one_that_is_sent_twice_counts_once(agent, reviewer):
    proposal = agent.propose(transfer("20000.00"))
    first, again = finishing(*[(reviewer, reviewer.sign("approve", proposal))] * 2)

    ok(first)
    refused(again, 409, "unknown_challenge")
    assert agent.status(proposal) == "proposal"


def test_two_approvals_of_one_proposal_are_taken_in_their_order(console, agent, reviewer):
    proposal = agent.propose(transfer("20000.00"))
    answers = finishing(*((person, person.sign("approve", proposal)) for person in (reviewer, console.second)))

    assert [ok(answer)["items"][0]["status"] for answer in answers] == ["proposal", "authorized"]


def test_a_veto_goes_before_the_approvals_of_its_batch(console, agent, reviewer):
    proposal = agent.propose()
    approval, veto = reviewer.sign("approve", proposal), console.second.sign("reject", proposal)
    late, first = finishing((reviewer, approval), (console.second, veto))

    assert ok(first)["items"][0]["status"] == "rejected"
    refused(late, 409, "too_late")


def test_no_one_gets_the_session_or_the_statement_of_another(console, agent, reviewer):
    proposal, people = agent.propose(), (reviewer, console.second)
    begun = transport.at_once(*(partial(person.begin, "approve", proposal) for person in people))
    assert [person.id in ok(each)["statement"] for person, each in zip(people, begun, strict=True)] == [True, True]

    own, other = reviewer.sign("approve", proposal), reviewer.sign("approve", agent.propose())
    stolen, good = finishing((console.second, other), (reviewer, own))
    refused(stolen, 409, "unknown_challenge")
    ok(good)


def test_they_do_not_overspend_a_budget_between_them(console, agent, reviewer):
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="day", limit=100_00)
    people, proposals = (reviewer, console.second, reviewer), [agent.propose(transfer(n)) for n in ("60", "60", "40")]
    answers = finishing(*((who, who.sign("approve", each)) for who, each in zip(people, proposals, strict=True)))

    assert [ok(answer)["items"][0]["status"] for answer in answers] == ["authorized", "unfunded", "authorized"]


def test_an_alarm_about_one_proposal_costs_no_veto_of_another(console, agent, reviewer):
    altered, approved = agent.propose(), agent.propose()
    reviewer.approve(approved)
    approval, veto = reviewer.sign("approve", altered), console.second.sign("reject", approved)
    with intruder() as database:
        database.execute("UPDATE proposals_proposal SET amount = 1 WHERE id = %s", [altered["id"]])
    stopped, vetoed = finishing((reviewer, approval), (console.second, veto))

    refused(stopped, 409, "alarm")
    assert ok(vetoed)["items"] == [{"proposal": approved["id"], "status": "rejected"}]
    assert [alarm.subject for alarm in Alarm.objects.all()] == [altered["id"]]
