from approvals.proposals import expiry
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import work


def test_a_revision_voids_earlier_approvals(console, agent, reviewer, bank, target):
    first = agent.propose(transfer("100.00"))
    reviewer.approve(first)
    second = agent.revise(first, transfer("200.00"))
    work(bank)

    assert (second["id"], second["revision"], second["status"]) == (first["id"], 2, "proposal")
    assert second["fingerprint"] != first["fingerprint"]
    assert not target.orders
    assert "no longer counts" in reviewer.page(second)


def test_a_revision_to_another_action_meets_that_actions_policy(console, agent, reviewer):
    revised = agent.revise(agent.propose(tool_call()), transfer("20000.00"))
    reviewer.approve(revised)

    assert (revised["mode"], agent.status(revised)) == ("execute", "proposal")
    console.second.approve(revised)
    assert agent.status(revised) == "authorized"


def test_a_revision_is_idempotent(agent):
    proposal, body = agent.propose(), transfer()
    assert ok(agent.act(proposal, "revisions", body, "again"), 201) == ok(
        agent.act(proposal, "revisions", body, "again")
    )
    refused(agent.act(agent.propose(), "revisions", body, "again"), 422, "key_reused")


def test_requested_changes_reach_the_agent(agent, reviewer):
    proposal = agent.propose()
    reviewer.decide("request_changes", proposal, comment="Deduct the credit note.")

    told = agent.read(proposal)
    assert (told["status"], told["next"]) == ("changes_requested", "revise")
    assert "Deduct the credit note." in told["reason"]
    assert agent.revise(proposal, transfer())["status"] == "proposal"


def test_withdrawing_works_until_something_is_sent(agent, reviewer, bank, target):
    early, late = agent.propose(), agent.propose()
    reviewer.approve(early, late)
    assert ok(agent.act(early, "withdraw")) == ok(agent.act(early, "withdraw"))
    work(bank)

    refused(agent.act(late, "withdraw"), 409, "too_late")
    refused(agent.act(late, "revisions", transfer()), 409, "too_late")
    assert (agent.status(early), agent.status(late), len(target.orders)) == ("withdrawn", "succeeded", 1)


def test_a_proposal_outlasts_a_weekend_and_then_expires(agent, later):
    proposal = agent.propose()
    later(days=4)
    expiry.expire_overdue()
    assert agent.status(proposal) == "proposal"

    later(days=3)
    expiry.expire_overdue()
    assert agent.status(proposal) == "expired"
