"""One proposal that the worker cannot handle holds up no other. The errors come from a trigger in the database."""

from contextlib import contextmanager

import pytest
from django.db import connection
from django.utils import timezone

from approvals.control import apply_changes
from approvals.execution.pool import ExecutorPool
from approvals.operations import metrics, stopped_queues
from approvals.proposals import expiry, set_aside
from approvals.proposals.models import SetAside
from approvals.site import doctor
from audit.content import Contents
from tests.support.clients import ok, tool_call, transfer
from tests.support.console import proposed, work
from tests.support.demo import eventually
from tests.support.target import DROP

LONG_LIST_RULE = """
  - name: recipients
    title: Every recipient is ours
    actions: [tool.call]
    check: parameters.arguments.to.all(each, each.endsWith("@example.org"))
    otherwise: warn
"""


@contextmanager
def failing_on(proposal, status):
    with connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE data_exception; END $$;
            CREATE TRIGGER fail BEFORE UPDATE ON proposals_proposal FOR EACH ROW
            WHEN (new.id = '{proposal["id"]}' AND new.status = '{status}') EXECUTE FUNCTION fail();
        """)
        yield
        cursor.execute("DROP FUNCTION fail CASCADE")


def named():
    return [(row.proposal_id, row.queue) for row in set_aside.current()]


@pytest.fixture
def five(agent, reviewer):
    proposals = [agent.propose(transfer("10.00")) for _ in range(5)]
    reviewer.approve(*proposals)
    return proposals


def test_a_condition_over_too_many_items_is_not_evaluable(console, agent, reviewer):
    console.add_rules(LONG_LIST_RULE)
    bodies = [tool_call({"to": ["a@example.org"] * count}, idempotency_key=str(count)) for count in (10_001, 2)]
    long, short = (each["proposal"] for each in ok(agent.post("/batches", bodies))["results"])
    checks = [Contents().json(each["assessment"], of=each["id"])["checks"] for each in (long, short)]
    assert [check["outcome"] for [check] in checks] == ["not_evaluable", "satisfied"]
    reviewer.approve(long)
    ok(agent.act(long, "claim"))


def test_a_proposal_that_cannot_be_sent_is_named_and_the_others_go(agent, reviewer, bank, target, five):
    bad = five[1]
    with failing_on(bad, "executing"):
        work(bank)
        assert [agent.status(each) for each in five] == ["succeeded", "authorized", *["succeeded"] * 3]
        assert len(target.orders) == 4
    assert named() == [(bad["id"], "send")]
    page = reviewer.page("/execution")
    assert bad["id"] in page
    assert "Sending failed with DataError." in page
    assert bad["id"] in doctor._set_aside()
    assert b"countersign_set_aside 1.0" in metrics.exposition()

    work(bank)
    assert agent.status(bad) == "authorized"
    SetAside.objects.update(retry_at=timezone.now())
    work(bank)
    assert (agent.status(bad), len(target.orders), named()) == ("succeeded", 5, [])


def test_an_answer_that_cannot_be_recorded_frees_its_slot(agent, bank, five):
    pool = ExecutorPool("bank", bank)
    with failing_on(five[3], "succeeded"):
        pool.run_once()
        eventually(lambda: pool.record_answers() or not pool.open_calls)
    assert [agent.status(each) for each in five] == [*["succeeded"] * 3, "executing", "succeeded"]
    assert named() == [(five[3]["id"], "record")]


def test_expiry_goes_on_past_a_proposal_that_raises(console, five, later):
    later(days=8)
    with failing_on(five[0], "expired"):
        expiry.expire_overdue()
    assert console.kinds().count("proposal.expired") == 4
    assert named() == [(five[0]["id"], "expire")]


def test_a_change_that_raises_holds_up_no_later_one(console):
    bad, good = (proposed(console.admin.ask("set_retention", days=days)) for days in (400, 500))
    for change in (bad, good):
        console.other_admin.approve(change)
    with failing_on(bad, "executing"):
        apply_changes.apply_authorized()
    assert named() == [(bad["id"], "apply")]
    assert console.kinds(good)[-1] == "execution.succeeded"


def test_a_queue_that_has_stopped_is_noticed_and_a_frozen_one_is_not(console, agent, bank, target, five, later):
    assert stopped_queues.find() == {}
    later(seconds=90)
    assert "send:bank" in doctor._queues()
    assert b'countersign_queue_stopped_seconds{queue="send:bank"}' in metrics.exposition()
    target.on_order = DROP
    work(bank)
    assert stopped_queues.find() == {}

    console.reviewer.approve(agent.propose())
    console.reviewer.ask("freeze", reason="A test")
    later(minutes=10)
    assert list(stopped_queues.find()) == ["follow_up:bank"]
