"""What held at approval has to hold again at dispatch."""

import pytest

from approvals.identity import passkeys, people
from approvals.policy import payees
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from tests.support.clients import SUPPLIES, transfer
from tests.support.console import DEMO_POLICY, intruder, work
from tests.support.target import SUCCEEDED


@pytest.fixture
def approved(agent, reviewer):
    proposal = agent.propose(transfer("100.00", expires_in=600))
    reviewer.approve(proposal)
    return proposal


CHANGES = {
    "the reviewer left": (lambda c: c.change(people.set_roles, c.reviewer.id, []), "proposal"),
    "the key was revoked": (lambda c: c.change(passkeys.revoke, c.reviewer.passkey.id), "proposal"),
    "policy tightened": (lambda c: c.adopt(DEMO_POLICY.replace("EUR: 10000", "EUR: 50")), "proposal"),
    "a new warning": (
        lambda c: c.change(payees.register, standing="known", **SUPPLIES | {"name": "Renamed"}),
        "proposal",
    ),
    "the payee was blocked": (lambda c: c.change(payees.register, standing="blocked", **SUPPLIES), "denied"),
    "policy denies it": (
        lambda c: c.add_rules("\n  - {name: no, title: No, check: 'false', otherwise: deny}"),
        "denied",
    ),
    "another account": (
        lambda c: c.adopt(DEMO_POLICY.replace("DE02120300000000202051", "NL02ABNA0123456789")),
        "denied",
    ),
    "policy loosened": (lambda c: c.adopt(DEMO_POLICY.replace("EUR: 10000", "EUR: 50000")), "succeeded"),
    "a later transfer": (lambda c: c.agent.propose(transfer("20000.00")), "succeeded"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_authority_is_checked_again(console, agent, approved, bank, target, change):
    make, status = CHANGES[change]
    make(console)
    work(bank)
    assert (agent.status(approved), len(target.orders)) == (status, int(status == "succeeded"))


def test_a_stricter_assessment_voids_signatures(console, agent, reviewer, approved, bank):
    CHANGES["policy tightened"][0](console)
    work(bank)
    again = agent.read(approved)
    assert again["fingerprint"] == approved["fingerprint"]
    assert again["assessment"] != approved["assessment"]

    console.second.approve(again)
    assert agent.status(again) == "proposal"
    reviewer.approve(again)
    work(bank)
    assert agent.status(again) == "succeeded"


def test_an_approval_does_not_outlive_the_proposal(agent, approved, bank, target, later):
    later(seconds=601)
    work(bank)
    assert (agent.status(approved), target.orders) == ("expired", [])


def test_a_retry_needs_authority_too(console, agent, approved, bank, target, later):
    target.on_order = (429, {})
    work(bank)
    target.on_order = SUCCEEDED
    CHANGES["the reviewer left"][0](console)
    later(seconds=5)
    work(bank)
    assert (agent.status(approved), len(target.orders)) == ("failed", 1)


def test_the_worker_verifies_signatures_itself(console, agent, approved, bank, target):
    """Even the console's own seal on a decision does not stand in for a signature over this proposal."""
    forged = agent.propose(transfer("9000.00"))
    decision = Decision.objects.get()
    decision.proposal_id, decision.assessment = forged["id"], forged["assessment"]
    decision.save(force_insert=True)
    row = Proposal.objects.get(id=forged["id"])
    row.status = "authorized"
    row.save()
    work(bank)

    assert [headers["Idempotency-Key"] for headers, _ in target.orders] == [approved["id"]]
    assert console.kinds(forged)[-1] == "console.alarm"


def test_an_altered_document_is_not_sent(console, approved, bank, target):
    with intruder("audit_content") as cursor:
        cursor.execute(
            "UPDATE audit_content SET raw = raw || ' ' WHERE digest = decode(%s, 'hex')", [approved["fingerprint"][7:]]
        )
    work(bank)
    assert (target.orders, console.kinds(approved)[-1]) == ([], "console.alarm")
