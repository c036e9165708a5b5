from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from approvals.policy import budgets
from approvals.review import authorize
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, work
from tests.support.target import DROP


@pytest.fixture
def budget(console):
    def set_to(euros, period="month"):
        console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period=period, limit=euros * 100)

    set_to(100)
    return set_to


def approved(console, amount, **options):
    proposal = console.agent.propose(transfer(amount, **options))
    console.reviewer.approve(proposal)
    return proposal


def test_what_is_not_covered_waits_and_proceeds_when_money_is_there(console, agent, budget, bank):
    first, second = approved(console, "60"), approved(console, "60")
    work(bank)
    authorize.authorize_funded()
    assert (agent.status(first), agent.status(second)) == ("succeeded", "unfunded")

    budget(120)
    authorize.authorize_funded()
    work(bank)
    assert agent.status(second) == "succeeded"


@pytest.mark.parametrize(
    ("answer", "then"),
    [((200, {"status": "succeeded"}), "unfunded"), (DROP, "unfunded"), ((200, {"status": "failed"}), "authorized")],
)
def test_money_is_released_on_known_failure_alone(console, agent, budget, bank, target, answer, then):
    target.on_order = answer
    approved(console, "100")
    waiting = approved(console, "100")
    work(bank)
    authorize.authorize_funded()
    assert agent.status(waiting) == then


def test_a_reservation_ends_with_its_authorization(console, agent, budget):
    ok(agent.act(approved(console, "100"), "withdraw"))
    agent.revise(approved(console, "100"), transfer("99"))
    assert agent.status(approved(console, "100")) == "authorized"


def test_a_failure_that_the_agent_reports_gives_nothing_back(console, agent, budget):
    console.adopt(DEMO_POLICY.replace("executor: bank", "mode: gate"))
    gated = approved(console, "100")
    ok(agent.act(gated, "claim"))
    ok(agent.act(gated, "outcome", {"status": "failed"}))
    assert agent.status(approved(console, "1")) == "unfunded"


def test_a_new_period_brings_new_money(console, agent, budget, later):
    budget(1000)
    budget(100, "day")
    approved(console, "100")
    waiting = approved(console, "100")
    assert agent.status(waiting) == "unfunded"
    later(days=1)
    authorize.authorize_funded()
    assert agent.status(waiting) == "authorized"


def test_another_currency_is_no_way_round_a_budget(console, agent, budget):
    proposal = approved(console, "1", currency="USD")
    console.second.approve(proposal)
    assert agent.status(proposal) == "unfunded"


def test_racing_approvals_never_overspend(console, agent, budget):
    people = [console.reviewer, console.second, console.third] * 4
    proposals = [agent.propose(transfer("30")) for _ in people]
    signed = [(person, person.sign("approve", proposal)) for person, proposal in zip(people, proposals, strict=True)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda pair: ok(pair[0].finish(pair[1])), signed))
    assert sorted(map(agent.status, proposals)) == ["authorized"] * 3 + ["unfunded"] * 9


def test_an_agent_has_a_rate(console, later):
    later(seconds=61 - timezone.now().second)
    agent, body = console.add_agent(most_a_minute=2), tool_call()
    first = ok(agent.send(body, "once"), 201)
    agent.revise(first, body)
    response = agent.send({"status": "information", "text": "Hello"})

    refused(response, 429, "too_fast")
    ok(agent.send(body, "once"))
    later(seconds=int(response.headers["Retry-After"]))
    agent.propose(body)


def test_an_agent_has_a_cap_on_open_proposals(console):
    agent = console.add_agent(most_open=3)
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda _: agent.send(tool_call()), range(6)))
    assert sorted(response.status_code for response in responses) == [201] * 3 + [429] * 3

    ok(agent.act(next(response for response in responses if response.is_success).json(), "withdraw"))
    agent.propose(tool_call())
