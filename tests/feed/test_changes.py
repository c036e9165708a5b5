from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction

from approvals.feed import changes
from approvals.feed.models import Arrival
from approvals.intake import submit
from tests.support.clients import ok, refused, tool_call
from tests.support.console import intruder


def feed(agent, **query):
    return ok(agent.http.get("/api/v1/changes", params=query))


def steps(page):
    return [(change["id"], change["status"]) for change in page["changes"]]


def elsewhere(function):
    """On a database connection of its own."""

    def run():
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def test_every_step_is_there_once_and_in_order(agent, reviewer):
    proposal = agent.revise(agent.propose(tool_call()), tool_call({"service": "mail"}))
    reviewer.approve(proposal)
    ok(agent.act(proposal, "claim"))
    done = ok(agent.act(proposal, "outcome", {"status": "succeeded"}))

    seen, cursor = [], "0"
    while (page := feed(agent, after=cursor, limit=2))["changes"]:
        assert page["proposals"] == {done["id"]: done}
        seen += [(change["status"], change["revision"]) for change in page["changes"]]
        cursor = page["cursor"]
    assert seen == [("proposal", 1), ("proposal", 2), ("authorized", 2), ("executing", 2), ("succeeded", 2)]
    assert page["cursor"] == cursor == feed(agent, after="now")["cursor"]


def test_a_transaction_that_commits_late_is_neither_skipped_nor_waited_for(console, agent):
    slow, quick = agent.propose(tool_call()), agent.propose(tool_call())
    cursor = feed(agent)["cursor"]
    with transaction.atomic():
        submit.withdraw(slow["id"], actor=console.agent_id)
        # An approval leaves the agent's count of open proposals alone, whose row the withdrawal has locked.
        elsewhere(lambda: console.reviewer.approve(quick))
        meanwhile = elsewhere(lambda: feed(agent, after=cursor))
    assert steps(meanwhile) == [(quick["id"], "authorized")]
    assert steps(feed(agent, after=meanwhile["cursor"])) == [(slow["id"], "withdrawn")]


def test_an_agent_sees_its_own_alone(console, agent):
    other = console.add_agent()
    mine, theirs = agent.propose(), other.propose()
    changes.assign_all_positions()
    assert not Arrival.objects.exists()
    assert (steps(feed(agent)), steps(feed(other))) == ([(mine["id"], "proposal")], [(theirs["id"], "proposal")])
    refused(other.http.get("/api/v1/changes", params={"after": feed(agent)["cursor"]}), 409, "unknown_cursor")


def test_a_cursor_from_before_a_restore_is_refused(agent):
    agent.propose()
    cursor = feed(agent)["cursor"]
    with intruder() as database:
        database.execute("DELETE FROM feed_item")
    agent.propose(), agent.propose()
    refused(agent.http.get("/api/v1/changes", params={"after": cursor}), 409, "unknown_cursor")


def test_an_altered_proposal_holds_up_no_other(agent):
    altered, sound = agent.propose(), agent.propose()
    with intruder("proposals_proposal") as database:
        database.execute("UPDATE proposals_proposal SET status = 'succeeded' WHERE id = %s", [altered["id"]])
    assert feed(agent)["proposals"] == {sound["id"]: sound}
