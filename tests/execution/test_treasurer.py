"""The treasurer's day: files that hold what the page said, lost files, settlements and the calendar."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from lxml import etree

from approvals.control import apply_changes
from tests.audit.evidence import proven
from tests.execution import test_restore
from tests.execution.bank_reports import batch, booking, details, load, open_contradictions, reason, send
from tests.execution.sepa_steps import SCHEMA, SEPA, download, statement, status_report, statuses
from tests.execution.test_settlement import settle
from tests.support.clients import transfer
from tests.support.console import proposed

OTHER = {"name": "Example Freight B.V.", "iban": "NL91ABNA0417164300"}
EVIDENCE = "The bank has no record of it."

backup = pytest.fixture(name="backup")(test_restore.backup.__wrapped__)


@pytest.fixture(autouse=True)
def sepa(console):
    console.adopt(SEPA)


def form_on(console, page, action):
    """A function that posts the form as the treasurer sees it now."""
    form = re.search(f'(?s)<form[^>]+action="{action}".*?</form>', console.treasurer.page(page))[0]
    fields = dict(re.findall(r'type="hidden" name="(at|account|digest)" value="(.*?)"', form))
    return lambda: console.treasurer.submit(action, **fields)


def download_button(console):
    return form_on(console, "/execution/sepa", "/execution/sepa/gather")


def replace_button(console, file):
    return form_on(console, f"/execution/sepa/files/{file}", f"/execution/sepa/files/{file}/replace")


def content(response):
    """The file's id, and those of its transfers."""
    SCHEMA.assertValid(document := etree.XML(response.content))
    return document.findtext(".//{*}MsgId"), [each.text for each in document.iter("{*}EndToEndId")]


def sign(console, response):
    decision = proposed(response)
    for person in (console.reviewer, console.second):
        person.approve(decision)
    apply_changes.apply_authorized()


def give_up(console, file):
    return console.treasurer.ask("replace_file", file=file, evidence=EVIDENCE)


def test_a_double_click_gets_the_same_file_and_nothing_approved_since(console, agent, reviewer, later):
    reviewer.approve(shown := agent.propose())
    click = download_button(console)
    reviewer.approve(since := agent.propose())

    first, second = click(), click()
    assert (content(first)[1], second.content) == ([shown["id"]], first.content)
    later(minutes=1)
    assert "downloaded already" in click().text
    assert agent.status(since) == "authorized"


def test_the_payee_is_told_the_invoice_number_where_there_is_no_reference(console, agent, reviewer):
    body = transfer(reference="")
    body["parameters"]["invoice_number"] = "A_14"
    assert "/parameters/invoice_number" in agent.send(body).text
    body["parameters"]["invoice_number"] = "A-14"
    reviewer.approve(agent.propose(body))
    assert b"<Ustrd>A-14</Ustrd>" in download_button(console)().content


def test_no_file_is_made_that_would_hold_less_than_the_page_said(console, agent, reviewer):
    kept, blocked = agent.propose(transfer("41")), agent.propose(transfer("51", payee=OTHER))
    reviewer.approve(kept, blocked)
    click = download_button(console)
    console.admin.ask("set_payee", **OTHER, standing="blocked")

    assert ((answer := click()).status_code, "Example Freight" in answer.text) == (409, True)
    assert statuses(console, [kept, blocked]) == ["authorized", "denied"]
    assert content(download_button(console)())[1] == [kept["id"]]


def test_a_lost_file_is_replaced_in_one_signed_step_without_what_has_expired(console, agent, reviewer, later):
    expiring = agent.propose(transfer("77", payee=OTHER) | {"expires_in": 600})
    reviewer.approve(expiring)
    lost, rest = send(console, "10", "20")
    later(minutes=11)
    assert "Example Freight" in download(console, lost, again="on").text
    unsigned = console.treasurer.submit(f"/execution/sepa/files/{lost}/replace", digest="0" * 32)
    assert "give it up first" in unsigned.text

    asked = give_up(console, lost)
    assert give_up(console, lost).status_code == 409
    sign(console, asked)
    assert "It expired" in replace_button(console, lost)().text
    click = replace_button(console, lost)
    new, ids = content(first := click())
    assert (sorted(ids), click().content) == (sorted(each["id"] for each in rest), first.content)
    assert download(console, lost, again="on").status_code == 409

    load(console, status_report(lost, "RJCT"))
    assert statuses(console, [expiring, *rest]) == ["failed", "executing", "executing"]
    load(console, statement(booking("30", batch(new), "A")))
    assert (statuses(console, rest), open_contradictions()) == (["succeeded"] * 2, [])

    load(console, statement(booking("107", batch(lost), "B")))
    assert ["paid twice" in each for each in open_contradictions()].count(True) == 2
    assert "Do not propose it again" in agent.read(expiring)["reason"]


def test_a_file_that_the_bank_has_is_not_replaced_until_it_refuses_it(console, reviewer):
    file, _ = send(console, "10")
    load(console, status_report(file, "ACCP"))
    assert "has accepted" in give_up(console, file).text
    load(console, status_report(file, "RJCT", reason=reason("DU01")))
    asked = give_up(console, file)
    assert "DU01" in reviewer.page(proposed(asked))
    sign(console, asked)

    click = replace_button(console, file)
    load(console, statement(booking("9", batch(file), "A")))
    assert "has booked money" in click().text


def refuse(console, file, *transfers):
    report = status_report(file, "RJCT", reason=reason("AM04"))
    closed = "".join(
        f"<TxInfAndSts><OrgnlEndToEndId>{each['id']}</OrgnlEndToEndId><TxSts>RJCT</TxSts>{reason('AC04')}</TxInfAndSts>"
        for each in transfers
    )
    report = report.replace("</OrgnlPmtInfId>", f"</OrgnlPmtInfId>{closed}")
    assert console.treasurer.upload("/execution/sepa/reports", report.encode(), keep_open="on").status_code == 200


def test_a_refused_file_is_replaced_in_one_signed_step_without_a_closed_account(console, agent):
    refused, [closed, *rest] = send(console, "5", "10", "20")
    load(console, status_report(refused, "ACCP"))
    refuse(console, refused, closed)
    assert statuses(console, [closed, *rest]) == ["failed", "executing", "executing"]
    assert "refused its file" in agent.read(rest[0])["reason"]
    assert "The bank refused this file" in console.treasurer.page("/execution")

    sign(console, give_up(console, refused))
    assert console.treasurer.submit(f"/execution/sepa/files/{refused}/fail").status_code == 409
    new, ids = content(replace_button(console, refused)())
    assert (sorted(ids), open_contradictions()) == (sorted(each["id"] for each in rest), [])

    refuse(console, new)
    sign(console, give_up(console, new))
    third, _ = content(replace_button(console, new)())
    load(console, statement(booking("30", batch(third), "A")))
    assert (statuses(console, [closed, *rest]), open_contradictions()) == (["failed", "succeeded", "succeeded"], [])
    proven(rest[0])


def test_a_treasurer_lets_the_transfers_of_a_refused_file_fail(console, agent):
    file, transfers = send(console, "10", "20")
    path = f"/execution/sepa/files/{file}"
    assert console.treasurer.submit(f"{path}/fail").status_code == 409
    refuse(console, file)
    assert "Mark its transfers as failed" in console.treasurer.page(path)
    console.treasurer.submit(f"{path}/fail")
    assert (statuses(console, transfers), open_contradictions()) == (["failed"] * 2, [])
    assert "AM04" in agent.read(transfers[0])["reason"]

    file, transfers = send(console, "30")
    repeated = status_report(file, "RJCT", reason=reason("DU01"))
    console.treasurer.upload("/execution/sepa/reports", repeated.encode(), keep_open="on")
    assert statuses(console, transfers) == ["indeterminate"]
    assert console.treasurer.submit(f"/execution/sepa/files/{file}/fail").status_code == 409


@pytest.mark.parametrize("is_refusal_in_backup", [True, False])
def test_a_refusal_fails_nothing_whose_replacement_a_restore_has_lost(console, bank, backup, is_refusal_in_backup):
    file, transfers = send(console, "10")
    if is_refusal_in_backup:
        refuse(console, file)
    restore = backup()
    sign(console, give_up(console, file))
    replace_button(console, file)()
    restore()
    test_restore.recover(console, bank)

    console.treasurer.submit(f"/execution/sepa/files/{file}/fail")
    load(console, status_report(file, "RJCT", reason=reason("AM04")))
    assert statuses(console, transfers) == ["indeterminate"]
    load(console, statement(booking("10", details(transfers[0], "10"), "A")))
    assert (statuses(console, transfers), open_contradictions()) == (["succeeded"], [])


def test_a_transfer_shows_its_settlement_and_who_signed_it(console, reviewer):
    file, [ten] = send(console, "10")
    load(console, status_report(file, "RJCT", reason=reason("DU01", "Message id seen before")))
    decision = proposed(asked := settle(console.treasurer, ten))
    page = reviewer.page(decision)
    assert ("Message id seen before" in page, "From the agent" in page, "Attempts" in page) == (True, False, False)
    assert decision["id"] in reviewer.page(ten)
    assert "Sign or reject that first" in settle(reviewer, ten, "succeeded").text

    sign(console, asked)
    assert "confirmed by <bdi>Reviewer 1, Reviewer 2" in reviewer.page(ten)


def test_the_calendar_lists_scheduled_payments_by_day(console, agent, reviewer):
    days = [timezone.now().date() + timedelta(days=each) for each in (3, 3, 40)]
    scheduled = []
    for day in days:
        body = transfer("100")
        body["parameters"]["execute_on"] = str(day)
        scheduled.append(agent.propose(body))
    reviewer.approve(scheduled[0], today := agent.propose())

    page = console.treasurer.page("/execution/calendar")
    assert [each["id"] in page for each in (*scheduled, today)] == [True, True, True, False]
    assert re.search(f"(?s){days[0]:%A %-d %B %Y}.{{0,20}}€200.00.*{days[2]:%A %-d %B %Y}.{{0,20}}€100.00", page)


def test_a_files_page_shows_that_one_of_its_transfers_was_debited_twice(console):
    file, [one] = send(console, "120.00")
    load(console, statement(*(booking("120.00", details(one), reference) for reference in ("A", "B"))))
    assert "may have been paid twice" in console.treasurer.page(f"/execution/sepa/files/{file}")


def test_the_last_approval_of_a_sepa_transfer_says_that_a_treasurer_comes_next(console):
    assert "releases it to a treasurer" in console.reviewer.page(console.agent.propose())
