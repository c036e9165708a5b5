"""Which day a payment belongs to: the company's time zone, budget periods and the 24-hour totals."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.execution import rebuild_totals
from approvals.identity import time_zone
from approvals.identity.authority import AuthorityTransaction
from approvals.notifications import absences
from approvals.oversight import figures, indexing
from approvals.policy import budgets
from approvals.proposals.models import Proposal, Total
from approvals.review import authorize
from audit.content import Contents
from audit.models import Alarm
from tests.execution.sepa_steps import SEPA, gather
from tests.support.clients import ok, transfer
from tests.support.console import intruder, work

YEAR = timezone.now().year + 1
CALIFORNIA = "America/Los_Angeles"


@pytest.fixture
def go_to(console, later):
    """Moves the clock to a time in UTC of next year, and signs in again."""

    def go(moment):
        later(seconds=(datetime.fromisoformat(f"{YEAR}-{moment}Z") - timezone.now()).total_seconds())
        for person in (console.reviewer, console.admin, console.other_admin):
            person.http.cookies.clear()
            ok(person.sign_in())

    go("01-10 12:00")
    console.agent = console.add_agent()
    return go


@pytest.fixture
def budget(console, go_to):
    """€100 a month, on the account that pays."""
    terms = {"holder": "DE02120300000000202051", "currency": "EUR", "period": "month"}
    console.change(budgets.set_budget, limit=100_00, **terms)
    return terms


def set_zone(console, name):
    assert console.countersign(console.admin.ask("set_time_zone", time_zone=name)).status == "succeeded"


def propose(console, amount, on=None):
    body = transfer(amount)
    if on:
        body["parameters"]["execute_on"] = f"{YEAR}-{on}"
    return console.agent.propose(body)


def approved(console, amount, on=None):
    console.reviewer.approve(proposal := propose(console, amount, on))
    return proposal


def statuses(*proposals):
    return [Proposal.objects.get(id=each["id"]).status for each in proposals]


def proposal_total(proposal):
    digest = Proposal.objects.get(id=proposal["id"]).assessment
    return Contents().json(digest, of=digest)["facts"]["payee.total_24h"]["value"] // 100


def assert_a_rebuild_agrees():
    def stored():
        rows = Total.objects.filter(key__regex="^(funds|scheduled|dated) ").exclude(amount=0)
        return set(rows.values_list("key", "currency", "bucket", "amount"))

    before = stored()
    with AuthorityTransaction():
        assert not Alarm.objects.exists()
        assert rebuild_totals.rebuild() == []
    assert stored() == before


@pytest.mark.parametrize(
    ("zone", "day", "begins"),
    [
        (CALIFORNIA, "2027-03-14", "2027-03-14 08:00"),  # a day of 23 hours
        (CALIFORNIA, "2027-03-15", "2027-03-15 07:00"),
        (CALIFORNIA, "2027-11-08", "2027-11-08 08:00"),  # after one of 25
        ("America/Santiago", "2025-09-07", "2025-09-07 04:00"),  # it had no midnight
        ("America/Havana", "2025-11-02", "2025-11-02 04:00"),  # it had two
        ("Asia/Kathmandu", "2027-01-01", "2026-12-31 18:15"),
    ],
)
def test_when_a_day_begins(zone, day, begins):
    zone, day = ZoneInfo(zone), date.fromisoformat(day)
    start = time_zone.start_of(day, zone)
    assert start == datetime.fromisoformat(begins).replace(tzinfo=UTC)
    assert time_zone.day_of(start - timedelta(seconds=1), zone) < day == time_zone.day_of(start, zone)


def test_a_pay_date_begins_at_the_companys_midnight_in_summer_too(console, go_to, bank):
    before_the_change = approved(console, "10", "07-06")
    set_zone(console, CALIFORNIA)
    after_it = approved(console, "11", "07-06")
    go_to("07-06 06:59")
    work(bank)
    assert statuses(before_the_change, after_it) == ["authorized"] * 2
    go_to("07-06 07:00")
    work(bank)
    assert statuses(before_the_change, after_it) == ["succeeded"] * 2


def test_a_sepa_file_never_asks_for_the_day_before_a_pay_date(console, go_to):
    console.adopt(SEPA)
    set_zone(console, "Asia/Tokyo")
    approved(console, "10", "01-12")
    go_to("01-11 15:00")
    console.treasurer.http.cookies.clear()
    ok(console.treasurer.sign_in())
    assert f"<Dt>{YEAR}-01-12</Dt>" in gather(console).text


def test_a_payment_draws_on_the_period_in_which_it_is_paid(console, budget):
    paid = [approved(console, "100", day) for day in (None, "02-01", "03-31")]
    assert statuses(*paid, approved(console, "1", "02-28")) == ["authorized"] * 3 + ["unfunded"]
    assert f"from {YEAR}-04-01" in console.reviewer.page(propose(console, "1", "04-15"))
    assert_a_rebuild_agrees()


def test_a_month_ends_at_the_companys_midnight(console, budget, go_to, bank):
    set_zone(console, CALIFORNIA)
    approved(console, "100")
    work(bank)
    go_to("02-01 07:59")
    assert statuses(waiting := approved(console, "100")) == ["unfunded"]
    go_to("02-01 08:00")
    authorize.authorize_funded()
    assert statuses(waiting) == ["authorized"]


def test_what_is_held_into_the_next_period_needs_room_there(console, budget, go_to, bank):
    go_to("01-31 12:00")
    fits, too_much, february = approved(console, "40"), approved(console, "60"), approved(console, "50", "02-02")
    go_to("02-01 00:00")
    work(bank)
    assert statuses(fits, too_much, february) == ["succeeded", "unfunded", "authorized"]
    assert statuses(approved(console, "11"), approved(console, "10")) == ["unfunded", "authorized"]
    assert_a_rebuild_agrees()


def test_a_new_time_zone_moves_what_was_paid_to_its_own_day(console, budget, go_to, bank):
    go_to("02-01 02:00")
    approved(console, "100")
    work(bank)
    go_to("02-03 12:00")
    assert statuses(waiting := approved(console, "100")) == ["unfunded"]
    set_zone(console, CALIFORNIA)
    authorize.authorize_funded()
    assert statuses(waiting) == ["authorized"]
    assert_a_rebuild_agrees()

    set_zone(console, "Asia/Tokyo")
    assert statuses(waiting) == ["unfunded"]
    assert_a_rebuild_agrees()


def test_an_upgrade_moves_a_reservation_to_its_pay_date(console, budget, data):
    approved(console, "100", "02-01")
    with intruder() as cursor:  # as the first release left it
        cursor.execute(f"UPDATE proposals_total SET bucket = '{YEAR}-01-10Z' WHERE key LIKE 'funds %%'")
        cursor.execute("DELETE FROM proposals_total WHERE key ~ '^(scheduled|dated) '")
        cursor.execute("DELETE FROM proposals_totalseal")
    (data / "totals").unlink()
    call_command("migrate", verbosity=0)
    assert proposal_total(second := approved(console, "1", "02-01")) == 101
    assert statuses(second, approved(console, "100")) == ["unfunded", "authorized"]


def test_a_lowered_budget_holds_at_once_for_what_waits(console, budget, bank):
    first, second = approved(console, "60"), approved(console, "40")
    assert console.admin.ask("set_budget", **budget, limit="70").is_success
    assert statuses(first, second) == ["authorized", "unfunded"]
    assert console.admin.ask("set_budget", **budget, limit="0").is_success
    authorize.authorize_funded()
    work(bank)
    assert statuses(first, second) == ["unfunded"] * 2

    console.countersign(console.admin.ask("set_budget", **budget, limit="100"))
    authorize.authorize_funded()
    work(bank)
    assert statuses(first, second) == ["succeeded"] * 2
    assert_a_rebuild_agrees()


def test_24_hour_totals_hold_what_is_paid_together(console, go_to):
    rents = [propose(console, "4000", day) for day in (None, "02-10", "03-10")]
    assert [*map(proposal_total, rents)] == [4000] * 3
    assert proposal_total(propose(console, "1", "02-10")) == 4001
    assert proposal_total(propose(console, "2", "02-11")) == 2
    assert proposal_total(propose(console, "3", "01-11")) == 4003
    go_to("03-13 12:00")  # the last rent is overdue, and could still go out; the others have yet to be expired
    assert proposal_total(propose(console, "5")) == 12011


def test_parts_cannot_be_dated_apart_and_then_paid_together(console, go_to, bank):
    held, on_time = propose(console, "6000"), approved(console, "6000", "01-13")
    go_to("01-13 00:00")
    work(bank)
    console.reviewer.approve(held)
    work(bank)
    assert statuses(on_time, held) == ["succeeded", "proposal"]
    assert proposal_total(held) == 12000


def test_a_late_payment_does_not_count_one_that_was_paid_days_before(console, go_to, bank):
    held, on_time = propose(console, "6000"), approved(console, "6000", "01-13")
    go_to("01-13 00:00")
    work(bank)
    go_to("01-15 00:00")
    console.reviewer.approve(held)
    work(bank)
    assert statuses(on_time, held) == ["succeeded"] * 2


def test_absences_and_figures_count_the_companys_days(console, go_to):
    set_zone(console, CALIFORNIA)
    go_to("01-11 07:00")
    tenth = date(YEAR, 1, 10)
    absences.start(absences.Dates(first_day=tenth, last_day=tenth), actor=console.reviewer.id)
    assert absences.at(timezone.now()) == {console.reviewer.id: tenth}
    propose(console, "1")
    indexing.wait_until_complete()
    assert figures.for_last_days(7).daily["proposed", ""] == {tenth: 1}
    go_to("01-11 08:00")
    assert absences.at(timezone.now()) == {}


def test_only_a_real_time_zone_is_taken(console):
    for name in ("Mars/Olympus", "../etc/passwd", "localtime"):
        assert "Europe/Berlin" in console.admin.ask("set_time_zone", time_zone=name).text


def test_an_altered_time_zone_funds_nothing(console):
    set_zone(console, CALIFORNIA)
    with intruder() as cursor:
        cursor.execute("UPDATE identity_timezonesetting SET name = 'Asia/Tokyo'")
    assert statuses(approved(console, "1")) == ["unfunded"]
    assert Alarm.objects.exists()
