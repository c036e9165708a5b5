"""What was paid after the backup still counts once the database is restored."""

import pytest
from django.db.models import Max

from approvals.execution import restore as after_restore
from approvals.oversight import replay
from approvals.policy.models import Budget
from approvals.proposals import expiry
from approvals.proposals.models import Proposal, Total
from audit import checkpoints, state
from audit.content import Contents
from audit.models import Alarm
from tests.execution import test_restore
from tests.support.clients import SUPPLIES, ok, transfer
from tests.support.console import work
from tests.support.target import DROP, NOT_RECEIVED, SUCCEEDED

backup = pytest.fixture(name="backup")(test_restore.backup.__wrapped__)


def fact(proposal, name):
    return Contents().json(Proposal.objects.get(id=proposal["id"]).assessment, of="the test")["facts"][name]["value"]


@pytest.mark.parametrize("in_backup", [False, True])
def test_it_holds_its_share_of_the_budget_once(console, agent, reviewer, bank, target, backup, in_backup):
    holder = Budget.objects.get(currency="EUR").holder
    console.admin.ask("set_budget", holder=holder, currency="EUR", period="month", limit="1000")
    body = transfer("600", reference="Invoice 14")
    if in_backup:
        agent.send(body, "lost")
    restore = backup()
    reviewer.approve(paid := agent.send(body, "lost").json())
    work(bank)
    restore()
    test_restore.recover(console, bank)

    reviewer.approve(too_much := agent.propose(transfer("401")))
    assert agent.status(too_much) == "unfunded"
    ok(agent.act(too_much, "withdraw"))

    agent.send(body, "lost")
    reviewer.approve(agent.read(paid))
    after_restore.look_up_open_proposals({"bank": bank})
    assert agent.status(paid) == "indeterminate"
    reviewer.approve(rest := agent.propose(transfer("400")))
    reviewer.approve(beyond := agent.propose(transfer("0.01")))
    assert (agent.status(rest), agent.status(beyond), len(target.orders)) == ("authorized", "unfunded", 1)
    assert fact(rest, "payee.total_24h") == 100000
    assert not Alarm.objects.exists()


def test_it_counts_for_its_payee_and_is_a_duplicate_under_another_key(console, agent, reviewer, bank, backup):
    restore, body = backup(), transfer("600", reference="Invoice 14")
    reviewer.approve(agent.propose(body))
    work(bank)
    restore()
    test_restore.recover(console, bank)

    again = agent.propose(body)
    assert [fact(again, name) for name in ("duplicate", "payee.total_24h", "agent.total_24h")] == [
        "paid",
        120000,
        120000,
    ]
    assert "already paid" in reviewer.page(again)
    ok(agent.act(again, "withdraw"))
    same_invoice = agent.propose(transfer("600.01", reference="INV-14"))
    assert (fact(same_invoice, "duplicate.invoice"), "€600.00" in reviewer.page(same_invoice)) == (True, True)
    assert SUPPLIES["iban"].replace(" ", "") not in state.load("sent")


def test_a_waiting_transfer_is_flagged_if_its_duplicate_was_paid_since(console, agent, reviewer, bank, target, backup):
    waiting = agent.propose(body := transfer("600", reference="Invoice 14"))
    restore = backup()
    ok(agent.act(waiting, "withdraw"))
    reviewer.approve(agent.propose(body))
    work(bank)
    restore()
    target.on_look_up = NOT_RECEIVED
    test_restore.recover(console, bank)

    assert "already paid" in reviewer.page(waiting)
    assert [each.is_same for each in replay.replay_assessments(Proposal.objects.get(id=waiting["id"]))] == [True, True]


@pytest.mark.parametrize("ending", ["withdrawn", "expired"])
def test_what_only_the_target_knows_of_counts_however_its_proposal_ends(
    console, agent, reviewer, bank, target, backup, later, ending
):
    body = transfer("600", reference="Invoice 14")
    paid = agent.propose(body | {"expires_in": 60})
    restore = backup()
    reviewer.approve(paid)
    work(bank)
    checkpoints.advance()
    restore()
    state.path("sent").unlink()  # as in a new data folder
    after_restore.freeze_if_restored()
    if ending == "expired":
        later(minutes=2)
        expiry.expire_overdue()
    for answer in (DROP, SUCCEEDED):
        target.on_look_up = answer
        after_restore.look_up_open_proposals({"bank": bank})
    if ending == "withdrawn":
        ok(agent.act(paid, "withdraw"))

    assert agent.status(paid) == ending
    assert paid["id"] in reviewer.page("/execution")
    again = agent.propose(body)
    assert (fact(again, "duplicate"), fact(again, "payee.total_24h")) == ("paid", 120000)
    assert Total.objects.filter(key__startswith="funds ").aggregate(most=Max("amount")) == {"most": 60000}
    assert not Alarm.objects.exists()
