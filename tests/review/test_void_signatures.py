"""One scenario, read on every surface: a signature becomes void, others sign in its place, and the payment is sent."""

import csv
import io
import json
import re

import pytest

from audit.proof.signers import VoidReason
from tests.audit.evidence import agents_copy, findings, proven
from tests.oversight.support import words
from tests.support.clients import transfer
from tests.support.console import work


def revoke_passkey(console, person, proposal):
    console.admin.ask("revoke_passkey", person=person.id, passkey=person.passkey.id)


def revoke_role(console, person, proposal):
    console.admin.ask("revoke_role", person=person.id, role="reviewer")


def hand_over_the_agent(console, person, proposal):
    agent = {"agent": console.agent_id, "name": "payables-agent", "actions": ["payment.transfer"]}
    console.countersign(console.admin.ask("set_agent", owner=person.id, **agent))


def issue_a_token(console, person, proposal):
    console.countersign(console.admin.ask("grant_role", person=person.id, role="administrator"))
    console.countersign(person.submit("/admin/tokens", agent=console.agent_id))


def revise(console, person, proposal):
    proposal.update(console.agent.revise(proposal, transfer("21000.00")))


def in_inbox(person, proposal):
    return proposal["id"] in person.page("/")


@pytest.mark.parametrize(
    ("void", "reason"),
    [
        (revoke_passkey, VoidReason.PASSKEY_REVOKED),
        (revoke_role, VoidReason.ROLE_REVOKED),
        (hand_over_the_agent, VoidReason.EXCLUDED),
        (issue_a_token, VoidReason.EXCLUDED),
        (revise, VoidReason.SUPERSEDED),
    ],
)
def test_a_void_signature_is_void_everywhere_after_the_payment(console, agent, reviewer, bank, void, reason):
    proposal, auditor = agent.propose(transfer("20000.00")), console.compliance
    reviewer.approve(proposal)
    receipt = auditor.get(reviewer.get(f"/proposals/{proposal['id']}/receipt").headers["Location"]).url.path
    void(console, reviewer, proposal)
    console.second.approve(proposal)
    console.third.approve(proposal)
    work(bank)
    assert agent.status(proposal) == "succeeded"
    # What is revoked after the payment voids nothing.
    revoke_passkey(console, console.second, proposal)
    revoke_role(console, console.third, proposal)

    said = f"but this no longer counts: {reason.explanation}"
    page, case = words(auditor.page(proposal)), words(auditor.page(f"/proposals/{proposal['id']}/case"))
    assert f"Reviewer 1 approved, {said}" in page
    assert page.count("no longer counts") == 1
    assert f"VoidApproved, {said}" in case
    assert case.count("VoidApproved") == 1
    assert ("It was revised afterwards" if void is revise else reason.explanation) in auditor.page(receipt)

    export = "/timeline/export/proposals.{}?action=payment.transfer"
    [row] = csv.DictReader(io.StringIO(auditor.page(export.format("csv"))))
    signatures = json.loads(row["signatures"])
    assert [(each["meaning"], each.get("void_reason")) for each in signatures] == [
        ("void", reason),
        ("approve", None),
        ("approve", None),
    ]
    assert json.loads(auditor.page(export.format("jsonl")))["signatures"] == signatures

    [line] = [line for line in proven(proposal).splitlines() if line.startswith("- Void: ")]
    assert reviewer.id in line
    assert said in line
    [line] = [line for line in findings(agents_copy(agent, proposal)).splitlines() if line.startswith("- Void: ")]
    assert reviewer.id in line

    listed = words(auditor.page("/timeline/authority"))
    is_marked = re.search(r"Reviewer 1 [^R]*\(not for payables-agent\)", listed)
    assert bool(is_marked) == (reason == VoidReason.EXCLUDED)


@pytest.mark.parametrize("void", [revoke_passkey, revoke_role, hand_over_the_agent, issue_a_token])
def test_a_half_signed_proposal_returns_to_the_inboxes_of_the_signers_group(console, agent, void):
    console.add_rules("  - {name: both, title: Both, require: {finance: 1, legal: 1}}")
    signer, colleague = console.add_person("reviewer:finance"), console.add_person("reviewer:finance")
    signer.approve(proposal := agent.propose())
    assert not in_inbox(colleague, proposal)
    void(console, signer, proposal)
    assert in_inbox(colleague, proposal)


def test_a_signer_whose_role_was_given_back_is_asked_again(console, agent, reviewer):
    reviewer.approve(proposal := agent.propose(transfer("20000.00")))
    console.countersign(console.admin.ask("grant_role", person=reviewer.id, role="treasurer"))
    revoke_role(console, reviewer, proposal)
    console.countersign(console.admin.ask("grant_role", person=reviewer.id, role="reviewer"))
    assert in_inbox(reviewer, proposal)
    reviewer.approve(proposal)
    assert not in_inbox(reviewer, proposal)


@pytest.mark.parametrize("exclude", [hand_over_the_agent, issue_a_token])
def test_a_proposal_leaves_the_inbox_of_someone_who_can_no_longer_approve_it(console, agent, reviewer, exclude):
    proposal = agent.propose()
    assert in_inbox(reviewer, proposal)
    exclude(console, reviewer, proposal)
    assert not in_inbox(reviewer, proposal)
    assert in_inbox(console.second, proposal)


def test_an_erasure_changes_no_answer(console, agent, reviewer, bank):
    reviewer.approve(proposal := agent.propose(transfer("20000.00")))
    revoke_passkey(console, reviewer, proposal)
    console.second.approve(proposal)
    console.third.approve(proposal)
    work(bank)
    console.countersign(console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="A request"))

    case = words(console.compliance.page(f"/proposals/{proposal['id']}/case"))
    assert "Its content was erased" in case
    assert re.findall("VoidApproved, but this no longer counts: (.*?)\\.", case) == ["the passkey was revoked"]
