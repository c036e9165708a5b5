"""Standing permissions for calls through the gateway."""

from approvals import verifier
from approvals.gateway.watcher import Watcher
from audit import export
from tests.audit.evidence import agents_copy, findings, key, proven
from tests.gateway.conftest import POLICY, said, status
from tests.gateway.server import tool
from tests.gateway.test_calls import REFUNDS
from tests.permissions.support import approve_and_allow_similar, asking, revoke
from tests.support.clients import ok

ADMITTING = POLICY + "    permission_up_to: 1d\n"


def allow_writes(gateway, shop, reviewer):
    shop.tools.append(tool("write_file", {"path": {"type": "string"}, "content": {"type": "string"}}))
    Watcher("shop", gateway.executor).run_once()
    gateway.accept(write_file="review")
    gateway.console.adopt(ADMITTING)
    return approve_and_allow_similar(reviewer, gateway.proposal(gateway.ask("write_file", **file("first"))))


def file(name):
    return {"path": f"/srv/app/{name}.txt", "content": f"Text {name}"}


def test_one_signature_lets_the_next_fifty_writes_through_each_with_evidence(gateway, shop, reviewer):
    permission = allow_writes(gateway, shop, reviewer)
    assert said(gateway.call("write_file", **file("first"))) == "done 1"
    assert status(gateway.ask("write_file", **file("../outside"))) == "proposal"
    results = [gateway.call("write_file", **file(number)) for number in range(50)]
    assert [given for _, given in shop.calls[1:]] == [file(number) for number in range(50)]
    assert status(gateway.ask("write_file", **file(50))) == "proposal"

    for proposal in map(gateway.proposal, results):
        assert f"rests on the standing permission {permission['id']}" in findings(agents_copy(gateway.agent, proposal))
    assert "lies within its terms" in proven(proposal)
    log = verifier.verify_export(export.lines(), key()).log
    assert (log.signers.verified, log.permissions.relied_on.total()) == (1, 50)


def test_a_repeat_needs_a_person_and_a_revocation_stops_what_is_unsent(gateway, shop, reviewer):
    permission = allow_writes(gateway, shop, reviewer)
    assert said(gateway.call("write_file", **file("once"))) == "done 1"
    assert status(gateway.ask("write_file", **file("once"))) == "proposal"
    assert status(gateway.ask("write_file", **file("unsent"))) == "authorized"
    revoke(reviewer, permission)
    assert status(gateway.ask("write_file", **file("unsent"))) == "proposal"


def test_a_tool_that_pays_needs_a_total(gateway, console, reviewer):
    console.adopt(ADMITTING + REFUNDS)
    asker = console.add_agent(actions=["mcp.shop", "permission.request"])
    refunds = asking(action="mcp.shop", match={"/tool": {"one_of": ["refund"]}, "/arguments": "any"})
    assert "needs a total" in ok(asker.send(refunds), 422)["detail"]
    reviewer.approve(asker.propose(asking(action="mcp.shop", match={"/tool": "any", "/arguments": "any"})))
    assert status(gateway.ask("write", text="a", agent=asker)) == "authorized"
    assert status(gateway.ask("refund", order="B-2", cents=1, agent=asker)) == "proposal"

    refund = gateway.proposal(gateway.ask("refund", order="A-1", cents=500))
    assert "The most that it can cost is <b>$25.00</b>" in reviewer.page(refund)
    approve_and_allow_similar(reviewer, refund)
    outcomes = [
        status(gateway.ask("refund", order=order, cents=cents))
        for order, cents in [("A-1", 400), ("A-1", 501), ("A-2", 400)]
    ]
    assert outcomes == ["unfunded", "proposal", "proposal"]  # covered, though this agent has no budget
