from django.utils import timezone

from tests.execution.bank_reports import batch, booking, details, load, send
from tests.execution.sepa_steps import SEPA, statement, status_report
from tests.oversight.support import words
from tests.oversight.test_month_end import exported
from tests.support.clients import transfer
from tests.support.console import ACCOUNT, work


def test_what_is_on_one_side_only_is_listed(console, agent, reviewer, bank):
    today = timezone.now().date().isoformat()
    reviewer.approve(by_api := agent.propose(transfer("1")), unbooked_by_api := agent.propose(transfer("2")))
    work(bank)
    console.adopt(SEPA)
    file, (agrees, twice, unbooked, failed, waiting) = send(console, "10", "20", "30", "40", "50")
    load(console, status_report(file, "PART", (unbooked, "ACSC"), (failed, "RJCT")))
    entries = [
        booking(amount, inside, reference, day=today)
        for amount, inside, reference in [
            ("1", details(by_api, "1"), "API"),
            ("10", details(agrees, "10"), "A"),
            ("20", details(twice, "20"), "B"),
            ("20", details(twice, "20"), "C"),
            ("40", details(failed, "40"), "D"),
            ("7.77", batch(file), "E"),
            ("0.50", "", ""),
            ("0.50", "", ""),
        ]
    ]
    entries += [booking("5", "", "IN", day=today, side="CRDT"), booking("999", "", "OLD", day="2020-01-01")]
    for id in "12":  # told twice
        load(console, statement(*entries, id=id))

    period = {"first": today, "last": today}
    rows = exported(console.treasurer, "reconciliation", account=ACCOUNT.lower(), **period)
    assert sorted((row["side"], row["console"], row["bank"], row["proposal"]) for row in rows) == [
        ("bank", "0.00", "-5.00", ""),
        ("bank", "0.00", "0.50", ""),
        ("bank", "0.00", "0.50", ""),
        ("bank", "0.00", "40.00", failed["id"]),
        ("bank", "0.00", "7.77", ""),
        ("bank", "20.00", "40.00", twice["id"]),
        ("both", "1.00", "1.00", by_api["id"]),
        ("both", "10.00", "10.00", agrees["id"]),
        ("console", "2.00", "0.00", unbooked_by_api["id"]),
        ("console", "30.00", "0.00", unbooked["id"]),
        ("in_transit", "0.00", "0.00", waiting["id"]),
    ]
    page = words(console.treasurer.get("/timeline/reconciliation", params=period).text)
    for expected in ("EUR 2 €63.00 €94.77 €31.77", "Only at the bank (6)", "more than once", "\u2212€5.00"):
        assert expected in page
    assert exported(console.treasurer, "reconciliation", account="NL91ABNA0417164300", **period) == []

    clerk = console.add_person("reviewer", "reviewer:finance")
    console.adopt(SEPA.replace("executor: sepa", "executor: sepa\n    visible_to: [payroll]"))
    assert exported(clerk, "reconciliation", **period) == []


def test_a_period_has_to_be_one(console):
    assert "No payments or bookings" in console.treasurer.page("/timeline/reconciliation")
    for query in ("first=2027-02-01&last=2027-01-31", "first=2020-01-01&last=2027-01-01", "first=2027-01-01", "last=x"):
        assert console.treasurer.get(f"/timeline/reconciliation?{query}").status_code == 422
    for path in ("search", "export/proposals.csv"):
        assert console.treasurer.get(f"/timeline/{path}?first=2027-02-01&last=2027-01-31").status_code == 422
    assert "for this account alone" in console.treasurer.page("/timeline/reconciliation?account=DE02")


def test_an_unknown_outcome_may_have_been_paid(console, agent, reviewer, bank, target):
    target.on_order = (500, {})
    reviewer.approve(agent.propose())
    work(bank)
    today = timezone.now().date().isoformat()
    [row] = exported(console.treasurer, "reconciliation", first=today, last=today)
    assert (row["side"], row["why"]) == ("in_transit", "Its outcome is unknown, so the bank may have paid it.")
