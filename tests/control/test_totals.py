"""Running totals and proposals that SQL changed, deleted or put back are noticed, and nothing rests on them."""

from hashlib import sha256

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from approvals.identity import directory
from approvals.policy import budgets
from approvals.proposals import last_moves, total_checks, total_seals, totals
from approvals.proposals.models import Total, TotalSeal
from approvals.review import authorize
from audit import state, stores
from audit.content import Contents
from audit.models import Alarm
from tests.support.clients import STRANGER, SUPPLIES, ok, refused, tool_call, transfer
from tests.support.console import intruder, work

PAYEE = f"key = '{totals.payee_key(SUPPLIES['iban'])}'"
PUT_BACK = "DELETE FROM {0}; INSERT INTO {0} TABLE old_{0};"
TAMPERINGS = {
    "lowered": f"UPDATE proposals_total SET amount = 1 WHERE {PAYEE}",
    "not a number": f"UPDATE proposals_total SET amount = 'NaN' WHERE {PAYEE}",
    "offset": f"INSERT INTO proposals_total SELECT key, currency, now(), -amount FROM proposals_total WHERE {PAYEE}",
    "deleted": f"DELETE FROM proposals_total WHERE {PAYEE}",
    "seal deleted too": f"DELETE FROM proposals_total WHERE {PAYEE}; DELETE FROM proposals_totalseal WHERE {PAYEE}",
    "to another key": f"UPDATE proposals_total SET key = 'payee other' WHERE {PAYEE}",
    "to another bucket": f"UPDATE proposals_total SET bucket = '2020-01-01' WHERE {PAYEE}",
    "to another currency": f"UPDATE proposals_total SET currency = 'JPY' WHERE {PAYEE}",
    "put back": PUT_BACK.format("proposals_total"),
    "put back with its seal": PUT_BACK.format("proposals_total") + PUT_BACK.format("proposals_totalseal"),
}


def run(statement):
    with intruder(*connection.introspection.table_names()) as cursor:
        cursor.execute(statement)


def keep(*tables):
    run("".join(f"CREATE TEMPORARY TABLE old_{table} AS TABLE {table};" for table in tables))


def check_totals():
    list(total_checks.check_totals())


def payee_total(proposal):
    return Contents().json(proposal["assessment"], of="test")["facts"]["payee.total_24h"]["value"]


@pytest.fixture
def proposals(agent):
    first = agent.propose(transfer("1000"))
    keep("proposals_total", "proposals_totalseal")
    return first, agent.propose(transfer("8000"))


@pytest.mark.parametrize("how", TAMPERINGS)
def test_a_changed_total_stops_what_rests_on_it_until_it_is_rebuilt(agent, proposals, how):
    run(TAMPERINGS[how])
    refused(agent.send(transfer("2000")), 409, "alarm")
    assert Alarm.objects.exists()
    assert agent.propose(tool_call())["status"] == "proposal"

    call_command("clear_alarms", reason="Looked into")
    assert payee_total(agent.propose(transfer("2000"))) == 11_000_00
    check_totals()
    assert not Alarm.objects.exists()


@pytest.mark.parametrize("how", ["lowered", "seal deleted too", "put back with its seal"])
def test_the_worker_finds_it_though_nothing_reads_it(proposals, how):
    check_totals()
    assert not Alarm.objects.exists()
    run(TAMPERINGS[how])
    check_totals()
    assert Alarm.objects.exists()


@pytest.mark.parametrize("how", ["lowered", "put back with its seal"])
def test_later_writes_go_through_but_do_not_seal_the_damage_in(agent, proposals, how):
    run(TAMPERINGS[how])
    for proposal in proposals:
        ok(agent.act(proposal, "withdraw"))
    run("DELETE FROM audit_alarm")
    refused(agent.send(transfer("2000")), 409, "alarm")


def test_undoing_the_change_does_not_end_the_alarm(agent, proposals):
    run(f"UPDATE proposals_total SET amount = amount - 5 WHERE {PAYEE}")
    check_totals()
    run(f"UPDATE proposals_total SET amount = amount + 5 WHERE {PAYEE}")
    refused(agent.send(transfer("2000")), 409, "alarm")


def test_a_budget_whose_total_was_lowered_covers_nothing_until_it_is_rebuilt(console, agent, reviewer):
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="year", limit=1000_00)
    small, large = agent.propose(transfer("100")), agent.propose(transfer("500"))
    reviewer.approve(agent.propose(transfer("600")))
    run("DELETE FROM proposals_total WHERE key LIKE 'funds%'")
    reviewer.approve(small, large)
    assert (agent.status(small), agent.status(large), Alarm.objects.exists()) == ("unfunded", "unfunded", True)

    call_command("clear_alarms", reason="Looked into")
    authorize.authorize_funded()
    assert (agent.status(small), agent.status(large)) == ("authorized", "unfunded")


@pytest.mark.parametrize(
    ("cap", "kind", "code"), [("most_open", "open", "too_many_open"), ("most_a_minute", "requests", "too_fast")]
)
def test_the_counts_behind_caps(console, later, cap, kind, code):
    later(seconds=60 - timezone.now().second)
    agent = console.add_agent(**{cap: 1})
    agent.propose(tool_call())
    run(f"DELETE FROM proposals_total WHERE key LIKE '{kind} %'")
    refused(agent.send(tool_call()), 409, "alarm")
    call_command("clear_alarms", reason="Looked into")
    refused(agent.send(tool_call()), 429, code)


def test_old_rows_are_dropped_without_an_alarm(agent, reviewer, bank, later):
    reviewer.approve(agent.propose(transfer("1000")))
    work(bank)
    later(hours=26)
    check_totals()
    for model in (Total, TotalSeal):
        assert not model.objects.filter(key__contains=SUPPLIES["iban"]).exists()
    assert payee_total(agent.propose(transfer("5"))) == 5_00
    check_totals()
    assert not Alarm.objects.exists()


@pytest.mark.parametrize("stop", ["withdraw", "reject", "revise"])
def test_a_stopped_proposal_that_is_put_back_with_its_log_is_not_sent(console, agent, reviewer, bank, target, stop):
    reviewer.approve(proposal := agent.propose())
    tables = ["proposals_proposal", "review_decision", "intake_revision", "audit_entry", "audit_pending"]
    keep(*tables)
    if stop == "withdraw":
        ok(agent.act(proposal, "withdraw"))
    elif stop == "reject":
        console.second.decide("reject", proposal, comment="No")
    else:
        agent.revise(proposal, transfer("1", payee=STRANGER))
    run("".join(map(PUT_BACK.format, tables)))

    work(bank)
    assert Alarm.objects.get().subject == proposal["id"]
    call_command("clear_alarms", reason="Looked into")
    console.countersign(console.admin.ask("lift_freeze", freeze=directory.current().freezes[0].id))
    work(bank)
    assert target.orders == []


def test_a_paid_proposal_that_is_put_back_cannot_be_taken_off_the_totals(agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose(transfer("1000")))
    keep("proposals_proposal")
    work(bank)
    run(PUT_BACK.format("proposals_proposal"))
    refused(agent.act(proposal, "withdraw"), 409, "alarm")
    assert payee_total(agent.propose(transfer("1"))) == 1001_00


def test_an_upgrade_seals_what_is_there_and_knows_what_was_stopped(agent, reviewer, bank, target):
    # With no invoice number, as migrating back would drop its key from the sealed row.
    reviewer.approve(withdrawn := agent.propose(transfer("1", reference="")))
    agent.propose(transfer("1000", reference=""))
    keep("proposals_proposal")
    ok(agent.act(withdrawn, "withdraw"))
    before = list(Total.objects.exclude(amount=0).order_by("key").values())
    call_command("migrate", "proposals", "0003", verbosity=0)
    for name in ("totals", "moves"):
        state.path(name).unlink()
    call_command("migrate", verbosity=0)

    check_totals()
    assert (list(Total.objects.order_by("key").values()), Alarm.objects.count()) == (before, 0)
    assert payee_total(agent.propose(transfer("2"))) == 1002_00
    run(
        "UPDATE proposals_proposal p SET (status, changed_at, funded_at, cause, seal) = (o.status, o.changed_at,"
        " o.funded_at, o.cause, o.seal) FROM old_proposals_proposal o WHERE o.id = p.id"
    )
    work(bank)
    assert (Alarm.objects.get().cause, target.orders) == (last_moves.PUT_BACK, [])


def test_marks_only_rise_however_many_share_a_page():
    table = stores.current().table("test-marks")
    names = ["0000" * 2 + sha256(bytes([n])).hexdigest()[:24] for n in range(101)]
    table.raise_to({name: n + 1 for n, name in enumerate(names[:100])})
    table.raise_to(dict.fromkeys(names[:100], 50))
    assert [*table.read(names).values()] == [*[50] * 50, *range(51, 101), 0]
    assert [*table.names()] == names[:100]
    table.clear()


@pytest.mark.parametrize("folder_knows_seals", [False, True])
def test_migrating_again_seals_totals_only_if_the_upgrade_was_cut_short(agent, folder_knows_seals):
    agent.propose(transfer("1000"))
    run("DELETE FROM proposals_totalseal")
    if not folder_knows_seals:
        state.path(total_seals.TABLE).unlink()
    call_command("migrate", verbosity=0)
    assert agent.send(transfer("2000"), "next").status_code == (409 if folder_knows_seals else 201)
