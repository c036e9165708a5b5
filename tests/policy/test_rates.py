"""A sum that is split over currencies is still one sum."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.policy import budgets, wording
from approvals.policy.assessments import verdict_of
from approvals.policy.rules import Policy
from approvals.policy.yaml_file import ConfigError
from audit.content import Contents
from tests.support.clients import ok, transfer
from tests.support.console import DEMO_POLICY

RATES = "\nexchange_rates: {EUR: 1, USD: 0.9, JPY: 0.006}\n"
RULE = """
actions: {payment.transfer: {executor: bank}}
rules:
  - {name: total, title: Total, check: agent.total_24h < limit, limit: {EUR: 100, USD: 100}, otherwise: deny,
     if_not_evaluable: warn}
"""
ALLOW = """
allow:
  - {name: small, title: Small, action: payment.transfer, when: "true", up_to: {EUR: 200, USD: 200},
     up_to_24h: {EUR: 300, USD: 300}, owner: Finance, justification: Small., review_by: REVIEW, sample: 1%}
"""


def assessment(proposal):
    return Contents().json(proposal["assessment"], of="test")


def needs(proposal):
    return wording.describe_verdict(verdict_of(assessment(proposal)))


def effect(source, currency, parts):
    policy = Policy(source)
    parameters = policy.actions["payment.transfer"].normalise(transfer("1", currency=currency)["parameters"])
    return policy.evaluate("payment.transfer", parameters, {"agent.total_24h": {"parts": parts}}).checks[0]["effect"]


def test_with_no_rate_a_total_in_two_currencies_is_never_under_the_limit(agent, reviewer):
    dollars = agent.propose(transfer("9000", currency="USD"))
    euros = agent.propose(transfer("9000"))
    assert needs(euros) == "2 reviewers"
    assert "Some of it is in USD, and the policy has no exchange rate to EUR." in reviewer.page(euros)
    ok(agent.act(dollars, "withdraw"))
    assert needs(agent.propose(transfer("1"))) == "1 reviewer"


def test_with_rates_totals_and_limits_span_currencies(console, agent):
    console.adopt(DEMO_POLICY + RATES)
    assert needs(agent.propose(transfer("5000", currency="USD"))) == "1 reviewer"
    under = agent.propose(transfer("5499.99"))
    assert (needs(under), assessment(under)["facts"]["payee.total_24h"]["value"]) == ("1 reviewer", 9999_99)
    assert needs(agent.propose(transfer("2", currency="JPY"))) == "2 reviewers"


@pytest.mark.parametrize(
    ("rates", "currency", "parts", "expected"),
    [
        ("", "EUR", {"EUR": 99_99, "USD": 1}, "warn"),
        ("", "EUR", {"EUR": 100_00, "USD": 1}, "deny"),  # a cent in dollars does not turn a denial into a warning
        (RATES, "EUR", {"EUR": 99_98, "USD": 1}, None),
        (RATES, "EUR", {"EUR": 99_99, "USD": 1}, "deny"),  # a total is rounded up
        (RATES, "EUR", {"EUR": 1, "GBP": 1}, "warn"),
        (RATES, "JPY", {"JPY": 14_999}, None),
        (RATES, "JPY", {"JPY": 15_000}, "deny"),  # the lower of the two limits
    ],
)
def test_what_a_rule_makes_of_parts(rates, currency, parts, expected):
    assert effect(RULE + rates, currency, parts) == expected


@pytest.mark.parametrize(("rates", "second"), [("", "proposal"), (RATES, "authorized")])
def test_an_allowance_is_used_up_in_any_currency(console, agent, monkeypatch, rates, second):
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: 5000)
    review = str(timezone.now().date() + timedelta(days=3))
    console.adopt("actions: {payment.transfer: {executor: bank}}" + ALLOW.replace("REVIEW", review) + rates)
    console.change(budgets.set_budget, holder=console.agent_id, currency="USD", period="year", limit=None)
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="year", limit=None)
    console.qualify(profile := {"model": "small"})
    asked = [("200", "EUR"), ("50", "USD"), ("50", "USD")]
    statuses = [agent.propose(transfer(n, currency=code, profile=profile))["status"] for n, code in asked]
    assert statuses == ["authorized", second, "proposal"]


@pytest.mark.parametrize("rates", ["{EUR: 1}", "{EUR: 1, USD: 0}", "{EUR: 1, USD: -1}", "{EUR: 1, eur: 2}", "[EUR]"])
def test_bad_rates_are_refused_with_their_line(rates):
    with pytest.raises(ConfigError, match="ine 6"):
        Policy(f"{RULE}exchange_rates: {rates}")
