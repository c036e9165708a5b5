"""A kind of payment that the console has never heard of, defined in this file alone, gets every money control."""

import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import actions
from approvals.actions import Payment, PaymentAction, fields
from approvals.core import validation
from approvals.drills import creation
from approvals.policy import budgets
from approvals.policy.yaml_file import ConfigError
from approvals.proposals.models import Proposal
from tests.support.clients import STRANGER, SUPPLIES, refused, transfer
from tests.support.console import ACCOUNT, DEMO_POLICY, work
from tests.views.reading import batch_of, listed, picks, words


class Parameters(validation.StrictModel):
    cents: int
    customer: fields.Name
    refund_to: fields.Account
    order: fields.Line
    duplicate_of: fields.DuplicateOf = None


class Refund(PaymentAction):
    name = "shop.refund"
    parameters_model = Parameters

    def payment(self, parameters):
        return Payment(parameters["cents"], "EUR", parameters["customer"], parameters["refund_to"], parameters["order"])

    def with_payment(self, parameters, payment):
        return parameters | {"cents": payment.amount, "customer": payment.payee, "refund_to": payment.account}


POLICY = DEMO_POLICY.replace("[payment.transfer]", "[payment.transfer, shop.refund]").replace(
    "actions:\n", f"actions:\n  shop.refund: {{executor: bank, account: {ACCOUNT}}}\n", 1
)
ALLOWANCE = """
allow:
  - {{name: small, title: Small refunds, action: shop.refund, when: payee.status == "known", {limits},
     owner: Head of support, justification: None was disputed., review_by: {review_by}, sample: 1%}}
"""


def refund(cents=4200, payee=SUPPLIES, order="Order 7", **rest):
    parameters = {"cents": cents, "customer": payee["name"], "refund_to": payee["iban"].lower(), "order": order}
    return {"status": "proposal", "action": Refund.name, "parameters": parameters, **rest}


@pytest.fixture
def shop(console, monkeypatch):
    monkeypatch.setitem(actions.BUILT_IN, Refund.name, Refund())
    console.adopt(POLICY)
    return console.add_agent(actions=[Refund.name, "payment.transfer"])


def test_it_draws_on_budgets_and_shares_running_totals_with_transfers(console, shop, reviewer):
    console.change(budgets.set_budget, holder=ACCOUNT, currency="EUR", period="month", limit=50_00)
    first, second = shop.propose(refund()), shop.propose(refund(order="Order 8"))
    reviewer.approve(first)
    reviewer.approve(second)
    assert (shop.status(first), shop.status(second)) == ("authorized", "unfunded")

    under, over = shop.propose(transfer("9900.00")), shop.propose(refund(16_00))
    assert "€9,984.00" in words(reviewer.page(under))
    reviewer.approve(under, over)
    assert (shop.status(under), shop.status(over)) == ("unfunded", "proposal")  # it waits for a second reviewer

    for cents in (0, -1):
        assert "more than zero" in refused(shop.send(refund(cents)), 422, "invalid")["detail"]


def test_it_is_checked_for_duplicates_and_against_the_payee_register(console, shop, reviewer, bank):
    paid = shop.propose(refund())
    assert shop.propose(transfer("42.00", reference="order 7"))["status"] == "denied"
    assert shop.propose(refund(duplicate_of=paid["id"]))["status"] == "proposal"
    other = shop.propose(refund(order="Order 8"))
    reviewer.approve(other)
    work(bank)
    assert "already paid" in words(reviewer.page(shop.propose(refund(order="Order 8"))))

    moved = shop.propose(refund(payee=SUPPLIES | {"iban": STRANGER["iban"]}))
    assert "DE89 3704 0044 0532 0130 00" in words(reviewer.page(moved))
    assert console.admin.ask("set_payee", standing="blocked", **STRANGER).is_success
    assert shop.propose(refund(payee=STRANGER, order="Order 9"))["status"] == "denied"


def test_an_allowance_for_it_is_limited_in_money(console, shop, monkeypatch):
    review_by = timezone.now().date() + timedelta(days=3)
    with pytest.raises(ConfigError, match="are up_to and up_to_24h"):
        console.adopt(POLICY + ALLOWANCE.format(limits="times_24h: 5", review_by=review_by))

    console.adopt(POLICY + ALLOWANCE.format(limits="up_to: {EUR: 50}, up_to_24h: {EUR: 80}", review_by=review_by))
    profile = {"model": "small"}
    console.qualify(profile, Proposal.objects.get(id=shop.propose(refund(1, profile=profile))["id"]).proposer)
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: 5000)  # no sample is drawn
    statuses = [
        shop.propose(refund(cents, order=f"Order {cents}", profile=profile))["status"]
        for cents in (50_01, 50_00, 30_01, 30_00)
    ]
    assert statuses == ["proposal", "authorized", "proposal", "authorized"]


def test_pages_search_and_exports_show_it_as_a_payment(console, shop, reviewer):
    proposal = shop.propose(refund())
    shop.propose(transfer("100.00", payee=STRANGER))

    page = words(reviewer.page(proposal))
    assert "Approve €42.00 to Example Supplies GmbH" in page
    assert "shop.refund" in page
    assert "DE89 3704 0044 0532 0130 00" in page
    assert all(name in page for name in refund()["parameters"])
    inbox = reviewer.page("/")
    assert "Order 7" in words(inbox)
    assert "€142.00" in words(reviewer.page(batch_of(picks(inbox))))
    assert listed(reviewer.page("/?q=DE89 3704")) == [proposal["id"]]

    for query in ("iban=de89 3704", "payee=supplies"):
        export = console.compliance.get(f"/timeline/export/proposals.csv?{query}").content.decode("utf-8-sig")
        [row] = csv.DictReader(io.StringIO(export))
        columns = [row[name] for name in ("amount", "currency", "payee", "iban", "reference")]
        assert columns == ["42.00", "EUR", SUPPLIES["name"], SUPPLIES["iban"], "Order 7"]


def test_drills_are_made_from_it(shop, reviewer, bank):
    reviewer.approve(shop.propose(refund()))
    work(bank)
    signs = {
        "other_account": "A known name, but a different account",
        "lookalike": "hidden or lookalike characters",
        "tenfold": "€420.00",
        "paid_before": "already paid",
    }
    for flaw, sign in signs.items():
        drill = creation.create_drill(actor="console", flaws=(flaw,))
        assert drill.action == Refund.name
        assert sign in words(reviewer.page(drill.get_absolute_url()))
