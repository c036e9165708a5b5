"""What was paid after the backup still counts once the database is restored."""

import pytest

from approvals.execution import restore as after_restore
from approvals.policy.models import Budget
from approvals.proposals.models import Proposal
from audit import state
from audit.content import Contents
from audit.models import Alarm
from tests.execution import test_restore
from tests.support.clients import SUPPLIES, ok, transfer
from tests.support.console import work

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
    assert SUPPLIES["iban"].replace(" ", "") not in state.load("sent")
