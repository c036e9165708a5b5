"""An operator's action that is a payment, by its `payment` key or by having `amount` and `currency`."""

import csv
import io
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.actions import custom_payment
from approvals.drills import creation
from approvals.execution import new_payments
from approvals.oversight import replay
from approvals.policy import budgets, store
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from approvals.proposals.models import Proposal
from tests.audit.evidence import proven
from tests.oversight.support import tables_with
from tests.support.clients import STRANGER, refused, transfer
from tests.support.console import work
from tests.views.reading import words

POLICY = """
actions:
  payment.transfer: {executor: bank, account: shop}
  shop.refund:
    executor: bank
    account: shop
    summary: "Refund order {order}"
    schema: {type: object, additionalProperties: false, properties: {cents: {}, currency: {}, order: {}, ticket: {}}}
    payment: {amount: /cents, unit: minor, currency: /currency, payee: /order, reference: /ticket}
  shop.payout:
    executor: bank
    account: shop
    summary: "Pay out {note}"
    schema: {type: object, properties: {amount: {}, currency: {type: string}, note: {}}}
"""
RULES = """
exchange_rates: {EUR: 1, USD: 0.5}
rules:
  - {name: payee, title: Payee total, check: payee.total_24h < limit, limit: {EUR: 50}, otherwise: warn}
  - {name: agent, title: Agent total, check: agent.total_24h < limit, limit: {EUR: 100}, otherwise: deny}
"""
ALLOWANCE = """
allow:
  - {{name: small, title: Small payouts, action: shop.payout, when: parameters.note != "", {limits},
     owner: Head of support, justification: None was disputed., review_by: {day}, sample: 1%}}
"""
PROFILE = {"model": "small"}


def allowance(limits):
    return ALLOWANCE.format(limits=limits, day=timezone.now().date() + timedelta(days=3))


def refund(cents=4200, order="A-7", ticket="T1", **rest):
    parameters = {"cents": cents, "currency": "usd", "order": order, "ticket": ticket}
    return {"status": "proposal", "action": "shop.refund", "parameters": parameters, **rest}


def payout(amount="250000.50", note="May", currency="USD", **rest):
    parameters = {"amount": amount, "currency": currency, "note": note}
    return {"status": "proposal", "action": "shop.payout", "parameters": parameters, **rest}


def outcomes(proposal):
    [*_, last] = replay.replay_assessments(Proposal.objects.get(id=proposal["id"]))
    assert last.is_same
    return {check["rule"]: check["outcome"] for check in last.assessment["checks"]}


@pytest.fixture
def shop(console, monkeypatch):
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: 5000)  # no sample is drawn
    console.adopt(POLICY)
    console.change(budgets.set_budget, holder="shop", currency="USD", period="month", limit=100_000_00)
    return console.add_agent(actions=["shop.refund", "shop.payout", "payment.transfer"])


def test_amount_and_currency_bring_budgets_duplicates_the_batch_total_and_exports(console, shop, reviewer):
    large = shop.propose(payout())
    assert shop.propose(payout(250000.5, currency="usd"))["status"] == "denied"
    small = shop.propose(payout("10", note="June"))
    batch = f"/batch?pick={large['id']}.{large['assessment'][-12:]}&pick={small['id']}.{small['assessment'][-12:]}"
    assert "$250,010.50" in words(reviewer.page(batch))
    assert "Approve $250,000.50: Pay out May" in words(reviewer.page(large))
    assert "$10.00 · Pay out June" in words(reviewer.page("/"))
    reviewer.approve(large, small)
    assert (shop.status(large), shop.status(small)) == ("unfunded", "authorized")

    export = console.compliance.get("/timeline/export/proposals.csv").content.decode("utf-8-sig")
    rows = {row["id"]: (row["amount"], row["currency"], row["payee"]) for row in csv.DictReader(io.StringIO(export))}
    assert rows[large["id"]] == ("250000.50", "USD", "")


def test_a_mapping_names_the_payee_and_reference_and_is_signed(console, shop, reviewer, bank):
    first = shop.propose(refund())
    assert "Approve $42.00 to A-7" in words(reviewer.page(first))
    assert shop.propose(refund(order="a-7", ticket="t 1"))["status"] == "denied"
    assert shop.propose(refund(duplicate_of=first["id"]))["status"] == "proposal"
    paid, waiting = shop.propose(refund(order="A-8")), shop.propose(refund(order="A-9"))
    reviewer.approve(paid)
    work(bank)
    drill = creation.create_drill(actor="console", flaws=("tenfold",))
    assert "$420.00" in words(reviewer.page(drill.get_absolute_url()))

    reviewer.approve(waiting)
    console.adopt(POLICY.replace("unit: minor", "unit: major"))
    work(bank)
    assert (shop.status(paid), shop.status(waiting)) == ("succeeded", "denied")
    assert "$42.00" in words(reviewer.page(paid))
    proven(paid)

    assert console.admin.ask("set_payee", standing="blocked", name="A fraud", identifier="a-10").is_success
    assert console.admin.ask("set_payee", standing="blocked", **STRANGER).is_success
    for order in ("A-10", STRANGER["iban"].lower(), STRANGER | {"name": "Other", "bic": "NWBKGB2L"}):
        assert shop.propose(refund(order=order))["status"] == "denied"


def test_an_amount_that_is_missing_not_positive_or_inexact_is_refused(shop):
    for cents in (None, 0, -1, 1.5, "1.5", "1,000", True, [1], 10**15, "9" * 40):
        assert "parameters.cents" in refused(shop.send(refund(cents)), 422, "invalid")["detail"]
    for amount in (None, "0.00", "-5", 0.001, "1,250.00", "1e3", " 5", "1.250", 1e300):
        assert "parameters.amount" in refused(shop.send(payout(amount)), 422, "invalid")["detail"]
    assert "parameters.currency" in refused(shop.send(payout(currency="$")), 422, "invalid")["detail"]
    for order in (None, " ", "a\x00", ["A-7"], {"name": "No account"}):
        assert "parameters.order" in refused(shop.send(refund(order=order)), 422, "invalid")["detail"]


def test_limits_span_currencies_and_actions_and_no_payee_is_not_evaluable(console, shop, reviewer):
    console.adopt(POLICY + RULES)
    assert outcomes(shop.propose(refund(99_99)))["payee"] == "satisfied"
    assert outcomes(shop.propose(refund(1, ticket="T2")))["payee"] == "violated"
    assert outcomes(shop.propose(payout("20.00"))) == {"payee": "not_evaluable", "agent": "satisfied"}
    assert shop.propose(transfer("40.00"))["status"] == "denied"
    assert shop.propose(transfer("39.99"))["status"] == "proposal"


def test_an_integer_amount_stays_in_major_units_with_a_warning_until_the_unit_is_stated(console, tmp_path, capsys):
    integer = POLICY.replace("amount: {}", "amount: {type: integer}")
    stated = integer + "    payment: {amount: /amount, currency: /currency, unit: major}\n"
    for source, warns in [(POLICY, False), (integer, True), (stated, False)]:
        (tmp_path / "policy.yaml").write_text(source)
        call_command("policy", "check", tmp_path / "policy.yaml")
        console.adopt(source)
        assert ("shop.payout is an integer" in capsys.readouterr().out) == warns
        assert ("no stated unit" in console.admin.page("/admin/policy")) == warns
        assert Policy(source).implied_payments == {"shop.payout"}


def test_policy_check_says_the_unit_and_finds_mistakes(tmp_path, capsys):
    (tmp_path / "policy.yaml").write_text(POLICY)
    call_command("policy", "check", tmp_path / "policy.yaml")
    said = capsys.readouterr().out
    assert "shop.refund is a payment: /cents is in minor units" in said
    assert "shop.payout is a payment: /amount is in major units" in said

    assert not Policy.draft(POLICY + "    payment: false\n").actions["shop.payout"].moves_money
    behind_a_ref = '{$ref: "#/$defs/sum", $defs: {sum: {required: [amount, currency]}}, properties: {note: {}}} #'
    assert Policy.draft(POLICY.replace("{type: object, properties: {amount", behind_a_ref)).implied_payments
    for source, error in [
        (POLICY.replace("/cents", "/cent"), "no property cent"),
        (POLICY.replace("/cents", "cents"), "JSON Pointer"),
        (POLICY.replace("/currency", "dollars"), "ISO 4217"),
        (POLICY + "    payment: true\n", "Write false"),
        (POLICY.replace("shop}", "shop, payment: false}"), "built in"),
        (POLICY + allowance("times_24h: 5"), "up_to and up_to_24h"),
    ]:
        with pytest.raises(ConfigError, match=error):
            Policy.draft(source)


@contextmanager
def earlier_release():
    """In which `amount` and `currency` made no payment."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(custom_payment, "implied_mapping", lambda schema: None)
        yield
    store.load.cache_clear()


@pytest.mark.parametrize("is_task_late", [False, True])
def test_on_upgrade_unsent_proposals_go_back_to_review(console, shop, reviewer, bank, is_task_late):
    with earlier_release():
        console.adopt(POLICY + allowance("times_24h: 9"))
        sent = shop.propose(payout(note="April", profile=PROFILE))
        console.qualify(PROFILE, Proposal.objects.get(id=sent["id"]).proposer)
        reviewer.approve(sent)
        work(bank)
        signed = shop.propose(payout(note="", profile=PROFILE))
        reviewer.approve(signed)
        allowed, twin, negative = (shop.propose(payout(amount, profile=PROFILE)) for amount in ("5", "5", "-5"))
        assert {shop.status(each) for each in (signed, allowed, twin, negative)} == {"authorized"}
    console.add_agent()  # so that the policy is loaded again

    if not is_task_late:
        new_payments.reassess_waiting()
    work(bank)
    statuses = [shop.status(each) for each in (sent, signed, allowed, twin, negative)]
    assert statuses == ["succeeded", "proposal", "proposal", "denied", "denied"]
    assert not new_payments.any_waiting()
    assert shop.propose(payout("6", profile=PROFILE))["status"] == "proposal"
    assert "Approve $250,000.50" in words(reviewer.page(signed))

    reviewer.approve(shop.read(signed), shop.read(allowed))
    work(bank)
    assert (shop.status(signed), shop.status(allowed)) == ("unfunded", "succeeded")
    for each in (sent, signed, allowed, negative):
        assert all(step.is_same for step in replay.replay_assessments(Proposal.objects.get(id=each["id"])))
        proven(each)


def test_erasure_removes_the_payee_and_keeps_the_totals(console, shop, reviewer, bank):
    abroad = {"name": "Example Person", "sort_code": "601613", "account_number": "31926819"}
    bodies = refund(order="Customer-77"), refund(order=abroad), payout("16.00", note="Secret-note")
    for body in bodies:
        reviewer.approve(proposal := shop.propose(body))
        work(bank)
        console.countersign(
            console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Asked for"), console.admin
        )
    assert not tables_with("Customer-77", "31926819", "Example Person", "Secret-note")
    page = words(reviewer.page(shop.propose(refund(100, order="customer-77", ticket="T2"))))
    assert ("$43.00" in page, "$101.00" in page) == (True, True)
