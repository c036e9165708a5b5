"""Several paying accounts, each with its currency, executor and budgets."""

import pytest

from approvals.execution.sepa import files
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from approvals.proposals.models import Proposal
from tests.actions.test_accounts import NAME, UK, US
from tests.actions.test_invoices import invoice
from tests.support.clients import ok, refused
from tests.support.console import ACCOUNT, work
from tests.views.reading import words

PAYROLL = "DE02500105170137075030"
DOLLARS = "us:021000021:9900112233"
POLICY = f"""
actions:
  payment.transfer:
    executor: bank
    account_holder: {{name: Example GmbH}}
    accounts:
      main: {{currency: EUR, executor: sepa, account: {ACCOUNT}}}
      payroll: {{currency: eur, executor: sepa, account: {PAYROLL}, account_holder: {{name: Example Payroll}}}}
      dollars: {{currency: USD, executor: us-bank, account: {{routing_number: 021000021, account_number: 9900112233}}}}
      pounds: {{currency: GBP}}
"""


@pytest.fixture(autouse=True)
def policy(console):
    console.adopt(POLICY)
    for holder, currency in ((PAYROLL, "EUR"), (DOLLARS, "USD"), ("pounds", "GBP")):
        console.countersign(
            console.admin.ask("set_budget", holder=holder, currency=currency, period="year", limit="2000")
        )


def target(proposal):
    return Proposal.objects.values_list("executor", "account").get(id=proposal["id"])


def test_the_currency_or_from_account_chooses_the_account_executor_and_budget(agent, reviewer, bank):
    dollars, more = (agent.propose(invoice(currency="USD", payee=NAME | US)) for _ in range(2))
    pounds = agent.propose(invoice(currency="GBP", payee=NAME | UK, from_account="Pounds"))
    payroll = agent.propose(invoice(from_account="de02 5001 0517 0137 0750 30"))
    assert list(map(target, (dollars, pounds, payroll))) == [
        ("us-bank", DOLLARS),
        ("bank", "pounds"),
        ("sepa", PAYROLL),
    ]
    assert "Routing 021000021, account 9900112233" in words(reviewer.page(dollars))
    for each in (dollars, more, pounds):
        reviewer.approve(each)
    work(bank)
    assert list(map(agent.status, (dollars, more, pounds))) == ["authorized", "unfunded", "succeeded"]
    [action, *_] = ok(agent.http.get("/api/v1/actions"))["actions"]
    assert "dollars (USD)" in action["parameters"]["properties"]["from_account"]["description"]


def test_no_account_is_guessed(agent):
    for body, cause in [
        (invoice(), "several accounts pay in EUR"),
        (invoice(currency="CHF"), "No account pays in CHF"),
        (invoice(from_account="dollars"), "pays in USD, not in EUR"),
        (invoice(from_account="DE89370400440532013000"), "no such account"),
        (invoice(from_account="main", payee=NAME | UK), "SEPA pays to an IBAN"),
    ]:
        assert cause in refused(agent.send(body), 422, "invalid")["detail"]


@pytest.mark.parametrize("changed", ["pounds: {currency: GBP, account: other}", "sterling: {currency: CHF}"])
def test_an_unsent_transfer_is_denied_when_its_account_changes(console, agent, reviewer, bank, changed):
    proposal = agent.propose(invoice(currency="GBP", payee=NAME | UK))
    reviewer.approve(proposal)
    console.adopt(POLICY.replace("pounds: {currency: GBP}", changed))
    reviewer.page(proposal)
    work(bank)
    assert agent.status(proposal) == "denied"


def test_a_sepa_file_debits_one_account(console, agent, reviewer):
    for account in ("main", "payroll", "main"):
        reviewer.approve(agent.propose(invoice(from_account=account)))
    main, payroll = (files.create_file(actor=console.treasurer.id)[1].decode() for _ in range(2))
    assert (main.count("<CdtTrfTxInf>"), ACCOUNT in main, PAYROLL in main) == (2, True, False)
    assert (payroll.count("<CdtTrfTxInf>"), PAYROLL in payroll, "Example Payroll" in payroll) == (1, True, True)


def test_mistakes_in_the_accounts_are_named():
    for old, new, error in [
        ("{currency: GBP}", "{}", "accounts.pounds.currency"),
        ("    executor: bank\n", "", "Give an executor"),
        ("021000021", "021000022", "checksum"),
        ("currency: eur", "currency: CHF", "EUR alone"),
        (PAYROLL, ACCOUNT, "listed twice"),
    ]:
        with pytest.raises(ConfigError, match=error):
            Policy.draft(POLICY.replace(old, new))


def test_an_account_can_have_a_request_of_its_own():
    request = 'request: {post: /pay, json: {from: "{paying_account}"}, succeeded: "true"}'
    policy = Policy.draft(POLICY.replace("{currency: GBP}", f"{{currency: GBP, executor: uk-bank, {request}}}"))
    pounds, dollars = (invoice(currency=currency)["parameters"] for currency in ("GBP", "USD"))
    assert "pounds" in str(policy.document_target("payment.transfer", pounds, "0" * 32)["request"])
    assert "request" not in policy.document_target("payment.transfer", dollars, "0" * 32)
