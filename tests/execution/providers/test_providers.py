"""The policy files in docs/examples/providers, as they are shipped. No test here meets a real service."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from approvals.execution import dispatch
from approvals.execution.executors import rest
from approvals.execution.models import Dispatch
from approvals.policy import budgets
from approvals.policy.rules import Policy
from tests.audit.evidence import proven
from tests.execution.bank_reports import amounts, counts_as_paid, open_contradictions
from tests.execution.providers.stand_ins import SCHEMAS, Increase, ModernTreasury, Stripe
from tests.support.clients import ok, transfer
from tests.support.rest_api import RestApi

POLICIES = Path(__file__).parents[3] / "docs/examples/providers"
SUPPLIER = {"name": "Example Tools Inc", "routing_number": "101050001", "account_number": "987654321"}
# By itself it would listen on every interface, and keep its data in a file that all its runs share.
LOCALSTRIPE = """
import socket, sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
"""


class Company:
    """A console with one provider's policy file, and a worker."""

    def __init__(self, console, provider, url, authorization, later):
        source = (POLICIES / provider.policy).read_text("utf-8")
        console.adopt(source)
        [(self.action, self.settings)] = Policy(source).settings.items()
        console.change(budgets.set_budget, holder=self.settings.account, currency="USD", period="month", limit=500_00)
        self.agent, self.reviewer, self.later = console.add_agent(actions=[self.action]), console.reviewer, later
        settings = rest.Settings(url=url, headers={"Authorization": authorization}, deduplicates_for="1h")
        self.executor = rest.build(settings)

    def pay(self, cents=12_50, charge="ch_1"):
        body = transfer(f"{cents / 100:.2f}", currency="USD", payee=SUPPLIER, reference=f"Invoice {cents}")
        if self.action == "stripe.refund":
            body = {"status": "proposal", "action": self.action, "parameters": {"charge": charge, "cents": cents}}
        self.reviewer.approve(proposal := self.agent.propose(body))
        self.work()
        return proposal

    def work(self, rounds=1):
        for _ in range(rounds):
            self.later(seconds=10)
            calls = dispatch.start_follow_ups(self.settings.executor, self.executor, 100)
            calls += dispatch.start_first_attempts(self.settings.executor, self.executor, 100)[0]
            dispatch.record_answers([(call, call.make(self.executor)) for call in calls])


@pytest.fixture
def localstripe():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", LOCALSTRIPE, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            process.kill()


def test_a_refund_at_localstripe(console, localstripe, later):
    stripe = httpx.Client(base_url=localstripe, auth=("sk_test_12345", ""), trust_env=False, timeout=60)
    card = {"card[number]": "4242424242424242", "card[exp_month]": 12, "card[exp_year]": 2040, "card[cvc]": "123"}
    source = ok(stripe.post("/v1/tokens", data=card))["card"]["id"]
    charge = ok(stripe.post("/v1/charges", data={"amount": 5000, "currency": "usd", "source": source}))["id"]
    company = Company(console, Stripe, localstripe, "Bearer sk_test_12345", later)

    paid = company.agent.read(company.pay(12_50, charge))
    assert company.agent.status(company.pay(1_00, "ch_unknown")) == "failed"
    in_pounds = ok(stripe.post("/v1/charges", data={"amount": 5000, "currency": "gbp", "source": source}))["id"]
    refused = company.agent.read(company.pay(2_00, in_pounds))
    assert (refused["status"], "The charge is in gbp" in refused["reason"]) == ("failed", True)
    [refund] = ok(stripe.get("/v1/refunds"))["data"]
    assert (paid["status"], paid["result"]["reference"], refund["amount"]) == ("succeeded", refund["id"], 12_50)

    company.reviewer.approve(
        lost := company.agent.propose(
            {"status": "proposal", "action": "stripe.refund", "parameters": {"charge": charge, "cents": 7_00}}
        )
    )
    [call], _ = dispatch.start_first_attempts("stripe", company.executor, 1)
    call.make(company.executor)  # by a worker that dies before it can record the answer
    company.work(4)
    assert (company.agent.status(lost), len(ok(stripe.get("/v1/refunds"))["data"])) == ("succeeded", 2)


@pytest.fixture
def company(console, provider, later):
    with RestApi(provider) as api:
        company = Company(console, provider, api.url, provider.authorization, later)
        company.api = api
        yield company


@pytest.fixture
def provider(request):
    return request.param()


def statuses_of(name):
    return SCHEMAS[name]["object"]["properties"]["status"]["enum"]


# What each status must come to. Every other one that the SDK lists is still under way.
ENDINGS = {
    "stripe": {"succeeded": "succeeded", "failed": "failed", "canceled": "failed"},
    "modern-treasury": {"completed": "succeeded"}
    | dict.fromkeys(["cancelled", "denied", "failed"], "failed")
    | dict.fromkeys(["returned", "reversed", "stopped"], "indeterminate"),
    "increase": {"canceled": "failed", "rejected": "failed", "returned": "indeterminate"},
}


@pytest.mark.parametrize("provider", [Stripe, ModernTreasury, Increase], indirect=True)
def test_every_status_that_the_provider_has(provider, company):
    endings = ENDINGS[provider.name]
    # Stripe's SDK lists them in a docstring, and not in a type.
    statuses = [*endings, "pending", "requires_action"] if provider.name == "stripe" else statuses_of(provider.name)
    proposals = {status: company.pay(1_00 + number) for number, status in enumerate(statuses)}
    for status, proposal in proposals.items():
        assert company.agent.status(proposal) == "executing"
        provider.created[proposal["id"]]["status"] = status
    company.later(minutes=10)
    company.work()
    found = {status: company.agent.status(proposal) for status, proposal in proposals.items()}
    assert found == {status: endings.get(status, "executing") for status in statuses}


SETTLED = {
    "stripe": {"status": "succeeded"},
    "modern-treasury": {"status": "completed"},
    "increase": {"status": "submitted", "settlement": {"settled_at": "2027-01-08T12:00:00Z"}},
}


@pytest.mark.parametrize("provider", [Stripe, ModernTreasury, Increase], indirect=True)
def test_a_lost_request_or_reply_pays_once_and_the_budget_holds(provider, company):
    for provider.loses, cents in [("request", 200_00), ("reply", 250_00)]:
        proposal = company.pay(cents)
        assert company.agent.status(proposal) == "indeterminate"
        company.work(2)
        created = provider.created[proposal["id"]]
        created |= SETTLED[provider.name]
        company.work()
        reply = company.agent.read(proposal)
        assert (reply["status"], reply["result"]["reference"], created["amount"]) == ("succeeded", created["id"], cents)
    assert company.agent.status(company.pay(60_00, "ch_2")) == "unfunded"
    assert (len(provider.created), len(company.api.writes)) == (2, 3)


@pytest.mark.parametrize("provider", [ModernTreasury, Increase], indirect=True)
def test_an_ach_policy_pays_dollars_to_the_account_that_was_signed(provider, company):
    company.pay()
    for value in (SUPPLIER["routing_number"], SUPPLIER["account_number"], company.settings.account):
        assert json.dumps(value).encode() in company.api.writes[0].body
    for body in (transfer(currency="EUR", payee=SUPPLIER), transfer(currency="USD")):
        assert company.agent.propose(body)["status"] == "denied"


@pytest.mark.parametrize("provider", [Stripe], indirect=True)
def test_no_refund_is_sent_until_its_charge_has_been_read(provider, company):
    in_dollars, provider.charge = provider.charge, (503, {})
    proposal = company.pay()
    assert (company.agent.status(proposal), company.api.writes) == ("executing", [])
    provider.charge = in_dollars
    company.work()
    assert len(company.api.writes) == 1


def settled(company, provider, cents):
    proposal = company.pay(cents)
    provider.created[proposal["id"]] |= SETTLED[provider.name]
    company.work()
    assert company.agent.status(proposal) == "succeeded"
    return proposal


@pytest.mark.parametrize("provider", [Stripe, ModernTreasury, Increase], indirect=True)
def test_money_that_comes_back_after_success_is_noticed(provider, company):
    kept, returned = settled(company, provider, 10_00), settled(company, provider, 20_00)
    company.later(days=1)
    company.work()
    provider.created[returned["id"]]["status"] = "failed" if provider.name == "stripe" else "returned"
    company.later(days=2)
    company.work()

    reply = company.agent.read(returned)
    assert (reply["status"], "returned the money" in reply["reason"]) == ("succeeded", True)
    assert [(each.debited, each.returned) for each in amounts([kept, returned])] == [(10_00, 0), (20_00, 20_00)]
    [back] = amounts([returned])
    assert (back.paid_on < back.returned_on, counts_as_paid([returned]), open_contradictions()) == (True, [True], [])
    company.reviewer.sign_in()
    assert "$20.00 came back" in company.reviewer.page(returned)
    proven(returned)

    company.later(days=60)
    company.work()
    assert not Dispatch.objects.filter(due_at__isnull=False).exists()
    assert len(company.api.writes) == 2


@pytest.mark.parametrize("provider", [ModernTreasury], indirect=True)
def test_a_success_that_the_provider_no_longer_confirms_goes_to_a_person(provider, company):
    proposal = settled(company, provider, 10_00)
    provider.created[proposal["id"]]["status"] = "stopped"
    company.later(hours=2)
    company.work()
    assert ["stopped" in each for each in open_contradictions()] == [True]

    provider.authorization = "Another key"
    company.later(days=70)
    company.work()
    assert "could not be asked" in open_contradictions()[1]


@pytest.mark.parametrize("provider", [Increase], indirect=True)
def test_erasure_ends_the_watch_for_a_return(console, provider, company):
    proposal = settled(company, provider, 10_00)
    erasure = console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Asked for")
    assert console.countersign(erasure, console.admin).status == "succeeded"
    asked = len(company.api.requests)
    company.later(hours=2)
    company.work()
    assert (len(company.api.requests), Dispatch.objects.get(pk=proposal["id"]).due_at) == (asked, None)
