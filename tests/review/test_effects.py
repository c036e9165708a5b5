"""An approval does what the page said that it would, or nothing."""

import re

import pytest

from approvals.policy import budgets, payees
from tests.support.clients import SUPPLIES, ok, refused, transfer
from tests.support.console import ACCOUNT
from tests.views.reading import batch_of, picks

TWO_FOR_ALL = "\n  - {name: two, title: Two people sign everything, require: {any: 2}}\n"


def effects_on(page):
    return dict(re.findall(r'data-proposal="(\w+)"[^>]*data-effect="([^"]+)"', page))


def block(console):
    console.change(payees.register, **SUPPLIES, standing="blocked")


def set_budget(console, limit):
    console.change(budgets.set_budget, holder=ACCOUNT, currency="EUR", period="month", limit=limit)


@pytest.mark.parametrize(
    ("amount", "change", "after"),
    [
        ("25000.00", lambda console, proposal: console.second.approve(proposal), "authorized"),
        ("10.00", lambda console, _: block(console), "denied"),
        ("10.00", lambda console, _: console.add_rules(TWO_FOR_ALL), "reassessed"),
        ("10.00", lambda console, _: set_budget(console, 100), "unfunded"),
        ("10.00", lambda console, _: console.second.ask("freeze", reason="A test"), "frozen"),
    ],
)
def test_a_click_whose_effect_has_changed_signs_nothing(console, agent, reviewer, amount, change, after):
    proposal = agent.propose(transfer(amount))
    shown = effects_on(reviewer.page(proposal))
    ok(reviewer.begin("approve", proposal, effects=shown))
    at_the_prompt = reviewer.sign("approve", proposal)
    change(console, proposal)

    refused(reviewer.begin("approve", proposal, effects=shown), 409, "effect_changed")
    refused(reviewer.finish(at_the_prompt | {"effects": shown}), 409, "effect_changed")
    assert agent.status(proposal) == "proposal"
    assert effects_on(reviewer.page(proposal)) == {proposal["id"]: after}
    ok(reviewer.finish(reviewer.sign("reject", proposal) | {"effects": shown}))


def test_a_batch_says_which_of_its_payments_the_budget_covers(console, agent, reviewer):
    set_budget(console, 1000_00)
    proposals = [agent.propose(transfer("600.00")) for _ in range(2)]
    shown = effects_on(reviewer.page(batch_of(picks(reviewer.page("/")))))
    assert list(shown.values()) == ["authorized", "unfunded"]

    signed = ok(reviewer.finish(reviewer.sign("approve", *proposals) | {"effects": shown}))
    assert {item["proposal"]: item["status"] for item in signed["items"]} == shown
