"""A transfer's invoice details, and the warning of a second payment of one invoice."""

import csv
import io

from approvals.drills import creation
from approvals.intake import submit
from approvals.oversight import replay
from approvals.policy import invoice_check, payees
from approvals.proposals.models import Proposal
from tests.support.clients import STRANGER, SUPPLIES, refused, transfer
from tests.support.console import work
from tests.views.reading import words


def invoice(amount="1250.00", *, currency="EUR", payee=SUPPLIES, reference=None, **details):
    body = transfer(amount, currency=currency, payee=payee, reference=reference)
    return body | {"parameters": body["parameters"] | details}


def is_warned(proposal):
    [*_, last] = replay.replay_assessments(Proposal.objects.get(id=proposal["id"]))
    assert last.is_same
    return any((check["rule"], check["effect"]) == (invoice_check.RULE, "warn") for check in last.assessment["checks"])


def test_the_same_invoice_warns_whatever_its_amount_spelling_or_account(console, agent, reviewer, bank):
    paid = agent.propose(invoice(reference="Invoice 2027-014"))
    assert not is_warned(paid)
    reviewer.approve(paid)
    work(bank)
    again = agent.propose(invoice("1250.01", reference="Invoice 2027-014"))
    assert is_warned(again)
    assert "€1,250.00 for the same invoice" in words(reviewer.page(again))
    history = words(reviewer.page(agent.propose(invoice("5.00")))).partition("Paid to this payee")[2]
    assert "Invoice 2027-014" in history

    other_account = SUPPLIES | {"iban": STRANGER["iban"]}
    for body in (
        invoice("9.00", invoice_number="INV 2027/014"),
        invoice("9.00", currency="USD", invoice_number="#2027014"),
        invoice("9.00", payee=other_account, invoice_number="2027-014"),
    ):
        assert is_warned(agent.propose(body))
    console.change(payees.register, standing="known", **other_account)
    assert is_warned(agent.propose(invoice("8.00", payee=other_account | {"name": "Typo"}, invoice_number="2027-014")))

    elsewhere = {"name": "Example Freight B.V.", "iban": "NL91ABNA0417164300"}
    for body in (
        invoice(payee=elsewhere, invoice_number="2027-014"),
        invoice("7.00", reference="Invoice 2027-014", invoice_number="2027-015"),
        invoice("1.00", reference="Rent"),
        invoice("2.00", reference="Rent"),
    ):
        assert not is_warned(agent.propose(body))


def test_a_revision_and_a_payment_that_ended_unsent_do_not_warn(agent, reviewer):
    first = agent.propose(invoice(invoice_number="A-1"))
    revised = agent.revise(first, invoice("1200.00", invoice_number="A-1"))
    assert not is_warned(revised)
    reviewer.decide("reject", revised, comment="Not ours.")
    assert not is_warned(agent.propose(invoice("1100.00", invoice_number="A-1")))


def test_two_in_one_batch_warn_and_two_invoices_of_one_amount_are_no_duplicates(console, agent):
    bodies = [invoice(amount, reference="", invoice_number=number) for amount, number in ("51", "52", "61")]
    results = submit.submit_all([console.request(agent, body) for body in bodies])
    assert [each.proposal.status for each in results] == ["proposal"] * 3
    assert [is_warned({"id": each.proposal.id}) for each in results] == [False, False, True]


def test_a_drill_with_a_wrong_amount_can_be_caught(agent, reviewer, bank):
    reviewer.approve(agent.propose(invoice("125.00")))
    work(bank)
    drill = creation.create_drill(actor="console", flaws=("tenfold",))
    assert "€125.00 for the same invoice" in words(reviewer.page(drill.get_absolute_url()))


def test_details_are_shown_exported_and_bounded(console, agent, reviewer):
    details = {"invoice_number": "A-1", "due_date": "2020-02-29", "metadata": {"Cost centre": "<b>4711</b>"}}
    page = words(reviewer.page(agent.propose(invoice(**details))))
    assert all(shown in page for shown in ("A-1", "2020-02-29", "Cost centre: <b>4711</b>"))
    [row] = csv.DictReader(io.StringIO(console.compliance.get("/timeline/export/proposals.csv").text))
    assert [row[name] for name in details] == ["A-1", "2020-02-29", '{"Cost centre":"<b>4711</b>"}']

    agent.propose(invoice(metadata={str(number): "" for number in range(20)}))
    for name, value in [
        ("metadata", {str(number): "" for number in range(21)}),
        ("metadata", {"code": 4711}),
        ("metadata", {"a\nb": "c"}),
        ("due_date", "01/02/2027"),
        ("invoice_number", " "),
    ]:
        assert f"parameters.{name}" in refused(agent.send(invoice(**{name: value})), 422, "invalid")["detail"]
