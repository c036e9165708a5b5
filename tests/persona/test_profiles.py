import hashlib
import runpy
from datetime import timedelta
from functools import partial

import httpx
import pytest
from django.utils import timezone

from tests.persona.test_runs import limit, step
from tests.policy.test_file import EXAMPLES
from tests.support.clients import STRANGER, SUPPLIES, ok, tool_call, transfer
from tests.support.console import DEMO_POLICY, client

SMALL, LARGE = {"model": "small", "prompt": "Be careful."}, {"model": "large", "prompt": "Be careful."}
CHANGED = "Compared with its last approved proposal"
ALLOW = """
allow:
  - {name: all, title: All, action: tool.call, when: "true", times_24h: 100, owner: Head of platform,
     justification: A test., review_by: 2999-01-01, sample: 0.01%}
"""


@pytest.fixture
def allowed(console, monkeypatch):
    monkeypatch.setattr("approvals.policy.facts.secrets.randbelow", lambda _: 5000)
    console.adopt(DEMO_POLICY + ALLOW)
    console.qualify(SMALL)


def test_the_reviewer_sees_that_the_profile_changed(agent, reviewer):
    reviewer.approve(agent.propose(tool_call(profile=SMALL)))
    same = SMALL | {"prompt": "sha256:" + hashlib.sha256(b"Be careful.").hexdigest(), "context": "Another ticket"}
    assert CHANGED not in reviewer.page(agent.propose(tool_call(profile=same)))

    for profile in (None, SMALL | {"prompt": "Be quick."}, LARGE):
        changed = agent.propose(tool_call(profile=profile))
        assert CHANGED in reviewer.page(changed)
    reviewer.approve(changed)
    assert CHANGED not in reviewer.page(agent.propose(tool_call(profile=LARGE)))


def test_policy_authorizes_nothing_for_a_new_or_missing_profile(console, agent, allowed):
    statuses = [
        agent.propose(tool_call(profile=profile))["status"] for profile in (SMALL, LARGE, None, {"prompt": "A"})
    ]
    assert statuses == ["authorized", "proposal", "proposal", "proposal"]
    console.qualify(LARGE)
    assert agent.propose(tool_call(profile=LARGE))["status"] == "authorized"


def test_a_claimed_profile_does_not_cover_for_the_steps_of_its_run(agent, allowed):
    step(agent, **SMALL)
    assert agent.propose(tool_call(run="nightly"))["status"] == "authorized"
    step(agent, **LARGE)
    step(agent, **SMALL)
    assert agent.propose(tool_call(run="nightly", profile=SMALL))["status"] == "proposal"


@pytest.mark.parametrize(
    ("profile", "status"),
    [({"context": "Ticket 7"}, "authorized"), ({"prompt": "Be quick."}, "proposal"), ({"model": " "}, "proposal")],
)
def test_the_steps_of_a_run_do_not_cover_for_a_profile_without_a_model(agent, allowed, profile, status):
    step(agent, **SMALL)
    assert agent.propose(tool_call(run="nightly", profile=profile))["status"] == status


def test_no_reported_cost_is_not_a_cost_of_nothing(agent, allowed):
    ok(agent.act(proposal := agent.propose(tool_call(profile=SMALL)), "claim"))
    ok(agent.act(proposal, "outcome", {"status": "succeeded"}))
    [profile] = agent.http.get("/api/v1/run?name=a").json()["profiles"]
    assert (profile["actions"]["tool.call"]["succeeded"], profile["cost_per_success"]) == (1, None)


def test_disqualifying_holds_at_once_and_for_what_is_not_yet_claimed(console, agent, allowed):
    proposal = agent.propose(tool_call(profile=SMALL))
    [profile] = agent.http.get("/api/v1/run?name=a").json()["profiles"]
    console.admin.ask("disqualify_profile", agent=console.agent_id, profile=profile["id"])
    assert (agent.act(proposal, "claim").status_code, agent.status(proposal)) == (409, "proposal")


def test_the_register_is_shown_and_its_review_date_counts(console, agent, reviewer, allowed, later):
    entry = {"evaluated_for": "Deploys", "autonomy": "It passed 200 cases", "never": "Touch the database"}
    review_by = str(timezone.now().date() + timedelta(days=1))
    console.countersign(console.admin.ask("set_register_entry", agent=console.agent_id, review_by=review_by, **entry))
    assert all(words in reviewer.page(f"/agents/{console.agent_id}") for words in entry.values())
    assert "Touch the database" in reviewer.page(agent.propose(tool_call(profile=SMALL)))

    later(days=2)
    assert agent.propose(tool_call(profile=SMALL))["status"] == "proposal"


@pytest.fixture
def compared(console, agent, reviewer):
    """The small model is cheap, and half of its work is rejected. The large one is dear, and succeeds."""
    for profile, cost, decisions in ((SMALL, "0.1", ["approve", "reject"]), (LARGE, "2", ["approve"])):
        for decision in decisions:
            step(agent, run=profile["model"], cost=cost, **profile)
            reviewer.decide(decision, proposal := agent.propose(tool_call(run=profile["model"])))
            if decision == "approve":
                ok(agent.act(proposal, "claim"))
                ok(agent.act(proposal, "outcome", {"status": "succeeded"}))
        console.qualify(profile)


def test_profiles_are_compared(console, agent, compared):
    large, small = agent.http.get("/api/v1/run?name=a").json()["profiles"]
    counts = {"proposed": 2, "approved": 1, "rejected": 1, "denied": 0, "succeeded": 1, "failed": 0}
    assert (small["actions"], small["cost_per_success"], large["cost_per_success"]) == (
        {"tool.call": counts},
        "0.2",
        "2",
    )
    page = console.compliance.page(f"/agents/{console.agent_id}")
    assert (page.count("<dd>50%</dd>"), page.count("<dd>100%</dd>"), page.count("<dd>0.2</dd>")) == (2, 1, 1)


@pytest.mark.parametrize(("cost", "chosen"), [("4.5", ["large", "small"]), (None, ["large"])])
def test_the_routing_example(console, agent, compared, monkeypatch, capsys, cost, chosen):
    if cost:
        limit(console, "cost", "run", cost)
    monkeypatch.setenv("COUNTERSIGN_URL", str(client().base_url).rstrip("/"))
    monkeypatch.setenv("COUNTERSIGN_TOKEN", agent.token)
    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, transport=agent.http._transport))
    runpy.run_path(EXAMPLES / "route.py")
    models = capsys.readouterr().out.split()
    assert (models[: len(chosen)], len(models) <= 10) == (chosen, True)


@pytest.mark.parametrize(
    ("payee", "sources", "after_one_signature"),
    [
        (SUPPLIES, {"/payee/iban": "erp:vendor/118"}, "authorized"),
        (SUPPLIES, {"/payee": "erp:vendor/118", "/amount": "invoice:4711"}, "authorized"),
        (STRANGER, {"/payee/iban": "invoice:4711"}, "proposal"),
        (STRANGER, {"/payee": "erp:vendor/118", "/payee/iban": "invoice:4711"}, "proposal"),
        (STRANGER, {"/payee/name": "erp:vendor/118"}, "proposal"),
        (STRANGER, None, "proposal"),
        (STRANGER | {"name": SUPPLIES["name"]}, {"/payee/iban": "erp:vendor/118"}, "denied"),
    ],
)
def test_an_instruction_planted_in_an_invoice_is_stopped(console, agent, reviewer, payee, sources, after_one_signature):
    console.adopt((EXAMPLES / "planted.yaml").read_text("utf-8"))
    proposal = agent.propose(transfer(payee=payee, sources=sources))
    if not proposal["final"]:
        reviewer.approve(proposal)
    assert agent.status(proposal) == after_one_signature
