"""Calls through the gateway, to a server on the official SDK over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils.html import strip_tags

from approvals import verifier
from approvals.gateway.models import Call
from approvals.identity import agents
from approvals.policy import budgets
from approvals.proposals.models import Proposal
from audit import bundle, keys
from audit.proof import canonical
from tests.gateway.conftest import CREDENTIAL, POLICY, said, status
from tests.permissions.support import approve_and_allow_similar
from tests.support.clients import ok, refused
from tests.support.console import proposed
from tests.support.demo import eventually

REFUNDS = """\
    tools:
      refund: {payment: {amount: /cents, unit: minor, currency: USD, payee: /order}}
"""
ALLOWANCE = """\
allow:
  - {name: small, title: Small refunds, action: mcp.shop, when: parameters.tool == "refund", any_model: true,
     up_to: {USD: 50}, up_to_24h: {USD: 100}, owner: Support, justification: Cheap, review_by: 2099-01-01, sample: 0%}
"""


def verified(proposal, **options):
    evidence = bundle.build(proposal["id"], **options)
    verifier.verify_bundle(evidence, keys.log_signer().verifier_key)
    return json.dumps(evidence)


def test_an_allowed_call_runs_with_no_person_and_its_evidence_verifies(gateway, shop):
    assert gateway.tools() == ["look", "refund", "write"]
    result = gateway.call("look", order="A-1")
    assert (said(result), shop.calls) == ("done 1", [("look", {"order": "A-1"})])
    proposal = gateway.proposal(result)
    assert "done 1" not in verified(proposal) + verified(proposal, for_agent=True)
    assert gateway.agent.document(proposal).json()["target"]["tool"].startswith("sha256:")
    assert said(gateway.call("look", order="A-1")) == "done 2"


def test_a_held_call_is_sent_when_it_is_approved_and_only_while_a_caller_waits(gateway, shop, reviewer):
    held = gateway.ask("write", text="hello")
    proposal = gateway.proposal(held)
    assert held["isError"]
    assert proposal["review_url"] in said(held)
    assert "hello" in reviewer.page(proposal)
    reviewer.approve(proposal)
    gateway.work()
    assert not shop.calls
    result = gateway.call("write", text="hello")
    assert (said(result), gateway.proposal(result)["id"]) == ("done 1", proposal["id"])
    verified(proposal)


def test_identical_calls_share_one_proposal_and_all_get_its_result(gateway, shop, reviewer):
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(gateway.ask, "write", wait=20, text="once") for _ in range(4)]
        call = eventually(lambda: Call.objects.filter(waiting_until__len=4).first())
        reviewer.approve(gateway.agent.read({"id": call.proposal_id}))
        gateway.work()
        assert [said(each.result()) for each in calls] == ["done 1"] * 4
    assert len(shop.calls) == Call.objects.count() == 1


def test_another_agents_identical_call_is_its_own(gateway, console):
    other = console.add_agent(actions=["mcp.shop"])
    first, second = gateway.ask("write", text="a"), gateway.ask("write", text="a", agent=other)
    assert gateway.proposal(first)["id"] != gateway.proposal(second, other)["id"]


def test_a_client_that_asks_for_progress_is_told_where_to_approve(gateway):
    call = {"name": "write", "arguments": {"text": "a"}}
    response = gateway.post("tools/call", call, wait=0.01, meta={"progressToken": "p"})
    progress, *_, last = [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data:")]
    assert gateway.proposal(last["result"])["review_url"] in progress["params"]["message"]


def test_a_rejection_and_a_denial_are_results_with_the_reason(gateway, console, reviewer):
    reviewer.decide("reject", gateway.proposal(gateway.ask("write", text="a")), comment="Not on a Friday")
    assert "Not on a Friday" in said(gateway.ask("write", text="a"))
    console.adopt(POLICY + "rules:\n  - {name: never, title: No looking, check: 'false', otherwise: deny}")
    denied = gateway.ask("look")
    assert (denied["isError"], status(denied)) == (True, "denied")
    assert "No looking" in said(denied)


def test_bad_calls_make_no_proposal(gateway, console, shop):
    assert "arguments.text" in said(gateway.ask("write", text=5))
    assert gateway.ask("nothing")["error"]["code"] == -32602
    refused(gateway.post("tools/list", agent=console.agent), 403, "action_not_granted")
    refused(gateway.agent.http.post("/mcp/shop", headers={"Authorization": "Bearer x"}), 401, "unknown_token")
    refused(gateway.agent.http.post("/mcp/shop", headers={"Origin": "https://example.net"}), 403, "other_origin")
    refused(gateway.agent.http.post("/mcp/other"), 404, "not_found")
    assert gateway.agent.http.post("/mcp/shop", content=b" " * 2**21).status_code == 413
    assert gateway.post("tools/call", {"name": "look", "arguments": {"n": 2**60}}).status_code in (400, 422)
    direct = {"status": "proposal", "action": "mcp.shop", "parameters": {"tool": "look", "arguments": {}}}
    assert "/mcp/shop" in gateway.agent.send(direct).text
    assert not Proposal.objects.exists()


def test_a_repeat_within_ten_minutes_needs_a_person_even_after_one_was_rejected(gateway, shop, reviewer, later):
    first = gateway.proposal(gateway.call("refund", order="A", cents=1))
    repeat = gateway.proposal(gateway.ask("refund", cents=1, order="A"))
    assert "already ran" in reviewer.page(repeat)
    assert first["id"] in reviewer.page(repeat)
    reviewer.decide("reject", repeat, comment="Once is enough")
    assert status(gateway.ask("refund", order="A", cents=1)) == "rejected"
    third = gateway.proposal(gateway.ask("refund", order="A", cents=1))
    assert third["status"] == "proposal"
    ok(gateway.agent.act(third, "withdraw"))
    later(minutes=11)
    assert said(gateway.call("refund", order="A", cents=1)) == "done 2"


@pytest.mark.parametrize(("tool", "after_two_minutes"), [("refund", "done 1"), ("look", "done 2")])
def test_a_result_that_no_one_got_awaits_take_up_and_a_read_lapses(gateway, later, tool, after_two_minutes):
    arguments = {"order": "A", "cents": 1, "then": "sleep", "seconds": 1}
    with ThreadPoolExecutor() as threads:
        leaving = threads.submit(gateway.ask, tool, wait=1, **arguments)
        eventually(lambda: Call.objects.exists())
        gateway.work()
    assert status(leaving.result()) == "executing"
    later(minutes=2)
    assert said(gateway.call(tool, **arguments)) == after_two_minutes


def test_an_approved_call_expires_after_an_hour_with_no_caller(gateway, shop, reviewer, later):
    proposal = gateway.proposal(gateway.ask("write", text="a"))
    reviewer.approve(proposal)
    later(minutes=59)
    gateway.watcher.run_once()
    assert gateway.agent.status(proposal) == "authorized"
    later(minutes=2)
    assert status(gateway.ask("write", text="a")) == "proposal"
    gateway.watcher.run_once()
    assert gateway.agent.status(proposal) == "expired"
    verified(proposal)


@pytest.mark.parametrize(
    ("arguments", "outcome", "words"),
    [
        ({"then": "complain"}, "succeeded", "No such order"),
        ({"then": "raise", "code": -32602}, "failed", "Not today"),
        ({"then": "raise", "code": -32603}, "indeterminate", "Not today"),
        ({"then": "swell", "bytes": 17 * 2**20}, "indeterminate", "over 16 MB"),
    ],
)
def test_failed_is_only_what_cannot_have_run(gateway, shop, arguments, outcome, words):
    result = gateway.call("refund", order="A", cents=1, **arguments)
    assert (result["isError"], status(result)) == (True, outcome)
    assert words in said(result)
    if outcome == "indeterminate":
        assert gateway.ask("refund", order="A", cents=1, **arguments) == result
        assert len(shop.calls) == 1


def test_a_read_with_an_unknown_outcome_can_be_made_again(gateway, shop):
    for _ in range(2):
        assert status(gateway.call("look", then="raise", code=-32603)) == "indeterminate"
    assert len(shop.calls) == 2


def test_a_result_is_whole_but_for_credentials_and_few_can_read_it(gateway, console, later):
    result = gateway.call("look", then="echo")
    assert (said(result), result["structuredContent"]) == ("Got [credential]", {"n": 2**64, "no": None})
    proposal = gateway.proposal(result)
    path = f"/proposals/{proposal['id']}/result"
    stored = gateway.agent.http.get(f"/api/v1{path}")
    assert canonical.digest(stored.content) == proposal["result"]["reference"]
    assert CREDENTIAL not in stored.text
    assert console.agent.http.get(f"/api/v1{path}").status_code == 404
    assert console.reviewer.submit(path).status_code == 403
    assert console.compliance.submit(path).content == stored.content
    assert console.last_event().kind.name == "gateway.result_read"

    console.countersign(console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Asked to"))
    assert gateway.agent.http.get(f"/api/v1{path}").status_code == 410
    assert not bundle.queries.read_contents([canonical.digest_bytes(proposal["result"]["reference"])])
    verified(proposal)


def test_one_tool_is_a_payment_with_limits_and_its_error_is_no_failure(gateway, console, shop):
    console.adopt(POLICY + REFUNDS + ALLOWANCE)
    agent = Proposal.objects.get(id=gateway.proposal(gateway.call("look"))["id"]).proposer
    console.change(budgets.set_budget, holder=agent, currency="USD", period="month", limit=10**6)
    paid = gateway.proposal(gateway.call("refund", order="A", cents=5000))
    assert (paid["status"], Proposal.objects.get(id=paid["id"]).amount) == ("succeeded", 5000)
    verified(paid)
    over = gateway.proposal(gateway.ask("refund", order="B", cents=5001))
    assert "Approve $50.01 to B" in strip_tags(console.reviewer.page(over))
    assert "arguments.cents" in said(gateway.ask("refund", order="C", cents=0))
    unclear = gateway.call("refund", order="D", cents=100, then="complain")
    assert status(unclear) == "indeterminate"
    assert "No such order" in said(unclear)
    assert status(gateway.ask("refund", order="E", cents=5000)) == "proposal"  # past the day's limit


def test_one_signature_covers_similar_calls_but_not_a_repeat(gateway, console, reviewer):
    console.adopt(POLICY + "    permission_up_to: 1d\n")
    approve_and_allow_similar(reviewer, gateway.proposal(gateway.ask("write", text="a", content="1")))
    covered = gateway.call("write", text="a", content="2")
    assert said(covered) == "done 1"
    verified(gateway.proposal(covered))
    assert status(gateway.ask("write", text="a", content="2")) == "proposal"
    assert status(gateway.ask("write", text="b", content="3")) == "proposal"


def test_a_freeze_holds_back_an_allowed_call_and_a_revoked_token_gets_no_result(gateway, console, shop):
    console.reviewer.ask("freeze", reason="Checking")
    assert "freeze" in said(gateway.ask("look"))
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(gateway.ask, "look", wait=1)
        call = eventually(lambda: Call.objects.filter(waiting_until__len=1).first())
        gateway.work()
        console.change(agents.retire, call.proposal.proposer)
    assert "revoked" in said(waiting.result())
    assert not shop.calls


def test_a_permission_drawn_from_a_refund_covers_no_larger_one(gateway, console, reviewer):
    console.adopt(POLICY + REFUNDS + "    permission_up_to: 1d\n")
    first = gateway.proposal(gateway.ask("refund", order="A", cents=500))
    agent = Proposal.objects.get(id=first["id"]).proposer
    console.change(budgets.set_budget, holder=agent, currency="USD", period="month", limit=10**6)
    approve_and_allow_similar(reviewer, first)
    assert status(gateway.call("refund", order="A", cents=400)) == "succeeded"
    assert status(gateway.ask("refund", order="A", cents=501)) == "proposal"


@pytest.mark.parametrize(("outcome", "then"), [("succeeded", ["succeeded", "proposal"]), ("failed", ["authorized"])])
def test_a_call_with_an_unknown_outcome_is_taken_again_once_it_is_settled(gateway, console, later, outcome, then):
    arguments = {"order": "A", "cents": 1, "then": "raise", "code": -32603}
    proposal = gateway.proposal(gateway.call("refund", **arguments))
    later(minutes=6)
    asked = console.admin.submit("/execution/settle", proposal=proposal["id"], outcome=outcome, evidence="I asked them")
    console.reviewer.approve(proposed(asked))
    console.countersign(asked, console.second)
    assert [status(gateway.ask("refund", **arguments)) for _ in then] == then
