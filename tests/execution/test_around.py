"""Execution dates, stopping, settling, undoing, and executors' settings."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from approvals.control import apply_changes
from approvals.execution.executors import config
from approvals.execution.pool import ExecutorPool
from approvals.policy import budgets
from approvals.policy.yaml_file import ConfigError
from approvals.proposals import expiry
from approvals.review import authorize
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import DEMO_POLICY, SECRET, executor, proposed, work
from tests.support.demo import eventually
from tests.support.target import DROP, HANG, SUCCEEDED, Target

DOCUMENTED_EXECUTOR = (
    (Path(__file__).parents[2] / "docs/execution.md").read_text("utf-8").split("```python")[1].split("```")[0]
)


def dated(days, **rest):
    body = transfer(**rest)
    body["parameters"]["execute_on"] = str(timezone.now().date() + timedelta(days=days))
    return body


def test_a_transfer_waits_for_its_date_and_can_be_stopped_until_then(console, agent, reviewer, bank, later):
    kept, stopped = agent.propose(dated(10)), agent.propose(dated(10))
    assert "execute_on" in agent.document(kept).json()["parameters"]
    reviewer.approve(kept, stopped)
    later(days=9)
    work(bank)
    expiry.expire_overdue()
    ok(console.second.sign_in())
    console.second.decide("reject", stopped)
    assert agent.status(kept) == "authorized"

    later(days=1)
    work(bank)
    assert (agent.status(kept), agent.status(stopped)) == ("succeeded", "rejected")


def test_a_gate_does_not_open_before_the_date(console, agent, reviewer):
    console.adopt(DEMO_POLICY.replace("executor: bank", "mode: gate"))
    reviewer.approve(proposal := agent.propose(dated(2)))
    refused(agent.act(proposal, "claim"), 409, "on_hold")


@pytest.mark.parametrize(
    ("days", "rest", "field"), [(-2, {}, "execute_on"), (90, {}, "execute_on"), (3, {"expires_in": 3600}, "expires_in")]
)
def test_a_date_that_cannot_be_kept_is_refused(agent, days, rest, field):
    assert refused(agent.send(dated(days, **rest)), 422, "invalid")["field"].endswith(field)


def test_a_reviewer_stops_what_has_not_got_through(agent, reviewer, bank, target, later):
    busy, unknown = agent.propose(), agent.propose()
    for proposal, target.on_order in ((busy, (429, {})), (unknown, DROP)):
        reviewer.approve(proposal)
        work(bank)
    assert reviewer.ask("stop_sending", proposal=unknown["id"]).status_code == 409
    assert "Stop trying" in reviewer.page(busy)
    assert reviewer.ask("stop_sending", proposal=busy["id"]).is_success
    later(minutes=1)
    work(bank)
    assert (agent.status(busy), len(target.orders)) == ("failed", 2)


@pytest.fixture
def unknown(console, agent, reviewer, bank, target):
    console.change(budgets.set_budget, holder=console.agent_id, currency="EUR", period="year", limit=100_00)
    reviewer.approve(proposal := agent.propose(transfer("100")))
    target.on_order = DROP
    work(bank)
    return proposal


def settle(person, proposal, outcome="failed"):
    fields = {"proposal": proposal["id"], "outcome": outcome, "evidence": "The bank confirmed it by letter."}
    return person.upload("/execution/settle", b"The letter", **fields)


def test_two_people_settle_an_unknown_outcome_with_evidence(console, agent, reviewer, unknown, later):
    reviewer.approve(waiting := agent.propose(transfer("100")))
    page = reviewer.page("/execution")
    assert unknown["id"] in page
    assert "The connection broke" in page
    assert "could still take effect" in settle(reviewer, unknown).text

    later(minutes=5)
    assert settle(console.compliance, unknown).status_code == 403
    decision = proposed(settle(reviewer, unknown))
    assert "The bank confirmed it by letter." in console.second.page(decision)
    for person in (reviewer, console.second):
        assert agent.status(unknown) == "indeterminate"
        person.approve(decision)
        apply_changes.apply_authorized()
    authorize.authorize_funded()

    assert (agent.status(unknown), agent.status(waiting)) == ("failed", "authorized")
    assert console.events(unknown)[-2].body["decision"] == decision["id"]
    assert unknown["id"] not in reviewer.page("/execution")


def test_the_targets_answer_goes_before_a_settlement_that_is_still_being_signed(
    console, agent, reviewer, unknown, bank, target, later
):
    later(minutes=5)
    decision = proposed(settle(reviewer, unknown))
    target.on_look_up = SUCCEEDED
    work(bank)
    for person in (reviewer, console.second):
        person.approve(decision)
    apply_changes.apply_authorized()
    assert (agent.status(unknown), console.kinds(decision)[-1]) == ("succeeded", "execution.failed")


def test_undoing_is_a_new_proposal_linked_to_the_old(console, agent, reviewer, bank):
    paid = agent.propose()
    assert refused(agent.send(tool_call(compensates=paid["id"])), 422, "invalid")["field"] == "compensates"
    reviewer.approve(paid)
    work(bank)
    refused(console.add_agent().send(tool_call(compensates=paid["id"])), 422, "invalid")
    undoing = agent.propose(tool_call(tool="recall_payment", compensates=paid["id"]))

    assert (undoing["status"], agent.status(paid)) == ("proposal", "succeeded")
    assert undoing["id"] in reviewer.page(paid)
    assert paid["id"] in reviewer.page(undoing)


def test_a_target_that_hangs_holds_up_no_other(console, agent, reviewer, bank, target):
    console.adopt(DEMO_POLICY.replace("mode: gate", "executor: tools"))
    slow = Target()
    slow.on_order = HANG
    lanes = [ExecutorPool("tools", executor(slow.url, calls_at_once=2)), ExecutorPool("bank", bank)]
    stuck, paid = [agent.propose(tool_call()) for _ in range(3)], agent.propose()
    reviewer.approve(*stuck, paid)
    try:
        eventually(lambda: [lane.run_once() for lane in lanes] and agent.status(paid) == "succeeded")
        assert [agent.status(each) for each in stuck] == ["executing", "executing", "authorized"]
    finally:
        slow.close()


def test_more_executors_are_installed_by_entry_point(console, agent, reviewer, tmp_path, monkeypatch):
    (tmp_path / "example-1.dist-info").mkdir()
    (tmp_path / "example-1.dist-info/METADATA").write_text("Name: example\nVersion: 1\n")
    (tmp_path / "example-1.dist-info/entry_points.txt").write_text("[countersign.executors]\nspool = spool_executor\n")
    (tmp_path / "spool_executor.py").write_text(DOCUMENTED_EXECUTOR)
    monkeypatch.syspath_prepend(tmp_path)
    config.path().write_text(f"bank: {{type: spool, folder: {tmp_path}}}")
    reviewer.approve(proposal := agent.propose())
    work(config.load()["bank"])

    assert agent.status(proposal) == "succeeded"
    assert (tmp_path / proposal["id"]).read_bytes() == agent.document(proposal).content


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("  type: pigeon", "line 2, bank.type: The installed types"),
        (f"  url: https://example.org/?key=1\n  secret: {SECRET}", "line 2, bank.url: .* no user, query"),
        ("  url: https://example.org/\n  secret: hunter2", "line 3, bank.secret"),
        ("  type: smtp\n  host: mail.example.org\n  sender: a@example.org\n  security: none", "unencrypted"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_its_secret(console, settings, message):
    config.path().write_text(f"bank:\n{settings}")
    with pytest.raises(ConfigError, match=message) as mistakes:
        config.load()
    assert "hunter2" not in str(mistakes.value)
