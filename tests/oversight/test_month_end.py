"""A month's search and exports, held against a ledger that the test keeps for the bank."""

import calendar
import csv
import html
import io
import re
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pytest
from django.utils import timezone
from python_calamine import CalamineWorkbook

from approvals.identity import people
from approvals.oversight import indexing, spreadsheets
from approvals.oversight.models import IndexProgress, SearchEntry
from tests.audit.test_bundles import ALLOWANCE
from tests.execution.bank_reports import batch, booking, details, load, send
from tests.execution.sepa_steps import SEPA, gather, statement, status_report
from tests.oversight.support import found, words
from tests.support.clients import STRANGER, SUPPLIES, ok, tool_call, transfer
from tests.support.console import ACCOUNT, work

YEAR = timezone.now().year + 1
END_OF_FEBRUARY = f"02-{calendar.monthrange(YEAR, 2)[1]}"
MARCH = {"first": f"{YEAR}-03-01", "last": f"{YEAR}-03-31"}
APRIL = {"first": f"{YEAR}-04-01", "last": f"{YEAR}-04-30"}


def exported(person, what="proposals", **filters):
    response = person.get(f"/timeline/export/{what}.csv", params=filters)
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def sheets(person, path="proposals", **filters):
    book = CalamineWorkbook.from_filelike(
        io.BytesIO(person.get(f"/timeline/export/{path}.xlsx", params=filters).content)
    )
    tables = [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]
    return [[dict(zip(heading, row, strict=True)) for row in rows] for heading, *rows in tables]


def ids(*proposals):
    return [each["id"] for each in proposals]


@pytest.fixture
def go_to(console, later):
    """Moves the clock to a time in UTC of next year, and signs in again."""

    def go(moment):
        later(seconds=(datetime.fromisoformat(f"{YEAR}-{moment}Z") - timezone.now()).total_seconds())
        for person in (console.reviewer, console.second, console.treasurer, console.compliance):
            person.http.cookies.clear()
            ok(person.sign_in())

    console.countersign(console.admin.ask("set_time_zone", time_zone="Europe/Berlin"))
    console.adopt(SEPA)
    console.agent = console.add_agent()
    return go


def test_a_months_export_equals_the_banks_ledger(console, go_to):
    agent, ledger = console.agent, Counter()

    def book(day, amount, inside, side="DBIT"):
        ledger[day[:2]] += Decimal(amount) * (1 if side == "DBIT" else -1)
        load(console, statement(booking(amount, inside, f"{day}-{amount}", day=f"{YEAR}-{day}", side=side)))

    go_to(f"{END_OF_FEBRUARY} 22:59")  # a minute before March in Berlin
    february = agent.propose(transfer("129.90"))
    go_to(f"{END_OF_FEBRUARY} 23:01")
    first = agent.propose(transfer("700.00", payee={"name": "Freight B.V.", "iban": "NL91ABNA0417164300"}))
    console.second.approve(void := agent.propose(transfer("12000.00")))
    void = agent.revise(void, transfer("1200.01"))
    revised = agent.revise(first, transfer("710.00"))
    console.reviewer.approve(february, revised, void)
    gather(console)
    for each, amount in ((february, "129.90"), (revised, "710.00"), (void, "1200.01")):
        book("03-02", amount, details(each, amount))
    book(
        "03-09",
        "705.00",
        details(revised, "705.00", more='<AmtDtls><InstdAmt><Amt Ccy="EUR">710.00</Amt></InstdAmt></AmtDtls>'),
        "CRDT",
    )

    go_to("03-31 21:50")
    file, (late, rejected) = send(console, "33.33", "44.44")
    load(console, status_report(file, "PART", (late, "ACSC"), (rejected, "RJCT")))
    assert found(console.compliance, by="paid", **MARCH) == ids(late, void, revised, february)
    go_to("04-03 09:00")
    book("04-01", "33.33", batch(file))  # which writes no entry about the transfer
    book("04-02", "129.90", details(february, "129.90"), "CRDT")

    for month, period in (("03", MARCH), ("04", APRIL)):
        paid = sum(Decimal(row["paid_amount"]) for row in exported(console.treasurer, by="paid", **period))
        back = sum(Decimal(row["returned_amount"]) for row in exported(console.treasurer, by="returned", **period))
        assert paid - back == ledger[month]
        rows = exported(console.treasurer, "reconciliation", **period)
        assert ({row["side"] for row in rows}, sum(Decimal(row["bank"]) for row in rows)) == ({"both"}, ledger[month])
    assert found(console.compliance, by="paid", **APRIL) == ids(late)
    assert found(console.compliance, by="decided", **MARCH) == ids(rejected, late, void, revised, february)
    assert found(console.compliance, **MARCH, action="payment.transfer") == ids(rejected, late, void, revised)

    rows = {row["id"]: row for row in exported(console.compliance, by="paid", from_account=ACCOUNT, **MARCH)}
    assert (rows[void["id"]]["approved_by"], "superseded" in rows[void["id"]]["signatures"]) == ("Reviewer 1", True)
    expected = {"paid_on": f"{YEAR}-03-02", "returned_amount": "705.00", "from_account": ACCOUNT}
    assert rows[revised["id"]].items() >= expected.items()
    page = words(console.compliance.get("/timeline/search", params={"by": "paid", **MARCH}).text)
    assert re.search("3 proposals .* EUR 3 €2,039.91 €2,039.91 €834.90", page)

    [[sheet_row]] = sheets(console.compliance, fingerprint=revised["id"])
    assert (sheet_row["amount"], sheet_row["paid_on"]) == (710, date(YEAR, 3, 2))
    assert f"{sheet_row['sent_at']:%m-%d %H}" == "03-01 00"


def test_payee_and_account_are_those_of_the_present_revision(console, agent):
    other = STRANGER | {"name": "Freight B.V."}
    revised = agent.propose(transfer("700", payee=other, rationale="Pallets"))
    assert found(console.compliance, payee="freight BV") == found(console.compliance, text="b.v.") == ids(revised)
    agent.revise(revised, transfer("700"))
    for _ in ("as it went", "read anew"):
        for filters in ({"payee": "freight"}, {"text": "freight"}, {"iban": other["iban"]}, {"text": other["iban"]}):
            assert found(console.compliance, **filters) == [], filters
        assert found(console.compliance, iban=SUPPLIES["iban"], text="pallets") == ids(revised)
        IndexProgress.objects.update(basis="an earlier release")
        agent.propose(tool_call())
        indexing.wait_until_complete()


def test_a_spreadsheet_keeps_text_as_text_and_goes_on_in_another_sheet(console, agent, monkeypatch):
    monkeypatch.setattr(spreadsheets, "ROWS_PER_SHEET", 3)
    references = ["=1+1", "00123", "<r><t>x</t></r>", "https://example.org", "{=A1}"]
    for number, reference in enumerate(references):
        agent.propose(transfer(10 + number, reference=reference))
    one, two = sheets(console.compliance, action="payment.transfer")
    assert ([row["reference"] for row in one + two], len(one)) == (references[::-1], 3)
    assert sheets(console.compliance, "entries")[0][0]["kind"] == "record.exported"


def test_the_model_of_a_run_and_the_warning_that_was_signed_over(console, agent, reviewer):
    reviewer.approve(agent.propose(transfer("1", profile={"model": "alpha-1"})))
    ok(agent.post("/steps", {"run": "night", "model": "beta-2"}), 201)
    reviewer.approve(proposal := agent.propose(transfer("2", run="night")))
    assert [(row["id"], row["model"]) for row in exported(console.compliance, model="beta-2")] == [
        (proposal["id"], "beta-2")
    ]
    page = words(console.compliance.page(f"/proposals/{proposal['id']}/case"))
    assert re.search("reportedbeta-2.*warned of The agent's model, prompt or tools changed", page)


def test_approved_by_names_those_who_counted_or_the_allowance(console, agent, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda draws: draws - 1)
    console.add_rules(ALLOWANCE)
    console.qualify({"model": "small"})
    agent.propose(transfer("10.00", profile={"model": "small"}))
    large = agent.propose(transfer("20000.00"))
    console.third.approve(large)
    console.change(people.set_roles, console.third.id, [])
    console.reviewer.approve(large)
    console.second.approve(large)
    signed, allowed = (row["approved_by"] for row in exported(console.compliance, action="payment.transfer"))
    assert (signed, allowed.partition(":")[0]) == ("Reviewer 1; Reviewer 2", "allowance")


def test_each_figure_opens_exactly_the_rows_that_it_counted(console, agent, reviewer, bank, later):
    later(days=-8)
    old = agent.propose(transfer("5"))
    later(days=8)
    console.qualify({"model": "small"})  # which administrators sign
    agent.send({"status": "information", "text": "Done."})
    paid, rejected = agent.propose(transfer("10")), agent.propose(transfer("20", currency="USD"))
    reviewer.approve(paid)
    for person, choice in ((console.second, "abstain"), (console.third, "abstain"), (console.third, "reject")):
        person.decide(choice, rejected)
    work(bank)

    page = console.compliance.page("/timeline/oversight?days=7")
    assert "Administrator" not in page.partition(">Reviewers<")[2].partition("</section>")[0]
    figures = re.findall(r'<a href="(/timeline/search\?counted[^"]+)">(.*?)</(?:li|td)>', page)
    assert len(figures) > 20
    for link, text in figures:
        rows = re.findall(r"/proposals/(\w+)/case", console.compliance.page(html.unescape(link)))
        assert old["id"] not in rows
        shown = re.search(r"(\d+) of \d+ reviewed", text) or re.search(r"(?:<b>|<span>|^)(\d+)</", text)
        assert len(rows) == int(shown[1]) if shown else (text[:3] == "0.0") == (not rows), (link, text)
    link = re.search(r'href="([^"]+)">Amount paid', page)[1]
    assert "EUR 1 €10.00 €10.00" in words(console.compliance.page(html.unescape(link)))


def test_the_totals_of_a_long_result_follow_the_page(console, agent, monkeypatch):
    monkeypatch.setattr("approvals.views.oversight.search.PAGE_SIZE", 1)
    for body in (transfer("1.50"), transfer("2"), transfer("300", currency="JPY"), tool_call()):
        agent.propose(body)
    expected = "4 proposals .* EUR 2 €3.50 €0.00 €0.00 JPY 1 .?.?¥300"
    assert re.search(expected, words(console.compliance.page("/timeline/search")))
    monkeypatch.setattr("approvals.views.oversight.search._MAX_TOTALLED_AT_ONCE", 0)
    link = re.search(r'hx-get="([^"]+/totals[^"]*)"', console.compliance.page("/timeline/search"))[1]
    assert re.search(expected, words(console.compliance.page(link)))


def test_a_change_of_time_zone_moves_the_days(console, agent, reviewer, later):
    later(hours=(23 - timezone.now().hour) % 24)
    for person in (reviewer, console.compliance, console.admin, console.other_admin):
        ok(person.sign_in())
    reviewer.approve(proposal := agent.propose())
    today = {"by": "decided", "last": timezone.now().date(), "action": "payment.transfer"}
    assert found(console.compliance, **today) == ids(proposal)
    console.countersign(console.admin.ask("set_time_zone", time_zone="Asia/Tokyo"))
    assert (found(console.compliance, **today), SearchEntry.objects.count()) == ([], 2)


def test_finance_staff_get_the_payments_that_they_may_see_and_nothing_else(console, agent):
    clerk = console.add_person("reviewer", "reviewer:finance")
    payment = agent.propose()
    agent.propose(tool_call())
    console.qualify({"model": "small"})
    assert [row["id"] for row in exported(clerk)] == ids(payment)
    page = clerk.page("/timeline/search")
    assert ("1 proposal " in words(page), "/case" in page, "Log health" in page) == (True, False, False)
    for path in ("/timeline", "/timeline/oversight", "/timeline/export/entries.csv"):
        assert clerk.get(path).status_code == 403
    console.adopt(SEPA.replace("executor: sepa", "executor: sepa\n    visible_to: [payroll]"))
    assert (exported(clerk), len(exported(console.treasurer))) == ([], 1)
    assert "0 proposals" in words(clerk.page("/timeline/search/totals"))
