import copy
import json
import subprocess
import sys

import pytest

from approvals import verifier
from approvals.identity import passkeys, people
from approvals.proposals import expiry
from audit import bundle, checkpoints
from audit.proof.content_reader import VerificationError
from audit.proof.notes import Checkpoint, InvalidNote
from tests.audit.evidence import agents_copy, findings, key, proven
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import intruder, work

ALLOWANCE = """
allow:
  - {name: small, title: Small, action: payment.transfer, when: "true", up_to: {EUR: 50}, up_to_24h: {EUR: 500},
     owner: Finance, justification: Small sums, review_by: 2999-01-01, sample: 0.01%}
"""


def test_a_bundle_proves_who_approved_what_and_what_came_of_it(console, agent, bank):
    first = agent.propose(transfer("20000.00", rationale="It is due."))
    console.third.decide("request_changes", first, comment="Too much.")
    proposal = agent.revise(first, transfer("15000.00", profile={"model": "large-2"}))
    console.reviewer.approve(proposal, agent.propose())
    console.second.approve(proposal)
    work(bank)

    words = proven(proposal)
    for expected in (
        "Its status is succeeded",
        '"amount": "15000.00"',
        'The agent named its model as "large-2"',
        f"Reviewer 3 ({console.third.id}) requested changes to revision 1",
        f"Reviewer 2 ({console.second.id}) approved revision 2",
        "The quorum (reviewer, reviewer) was met",
        "Withheld: nothing.",
    ):
        assert expected in words


def test_an_agents_copy_proves_the_signatures_and_reveals_no_fact_name_or_comment(
    console, agent, reviewer, bank, target
):
    proposal = agent.propose()
    console.second.decide("abstain", proposal, comment="Not my field.")
    assert console.compliance.begin("approve", proposal).status_code == 403
    reviewer.decide("approve", proposal, comment="I rang them.")
    work(bank)

    copy, full = agents_copy(agent, proposal), json.dumps(bundle.build(proposal["id"]))
    assert "The quorum that the log states (reviewer) was met" in findings(copy)
    assert "Withheld: 1 assessment with its facts" in findings(copy)
    for secret in ("total_24h", "payee.status", "Reviewer 1", "email", "I rang", "my field", "not among", target.url):
        assert secret in full
        assert secret not in json.dumps(copy)
    refused(console.add_agent().http.get(f"/api/v1/proposals/{proposal['id']}/evidence"), 404, "not_found")


def test_every_way_of_a_proposal_can_be_proven(console, agent, reviewer, later):
    ways = {"information": agent.propose({"status": "information", "text": "Done."})}
    reviewer.decide("reject", ways.setdefault("rejected", agent.propose()))
    ok(agent.act(ways.setdefault("withdrawn", agent.propose()), "withdraw"))
    deep = json.loads("[" * 60 + '1.5e-7, "\\ud83d\\ude00"' + "]" * 60)
    reviewer.approve(ways.setdefault("executing", agent.propose(tool_call({"deep": deep}))))
    ok(agent.act(ways["executing"], "claim"))
    ways["expired"] = agent.propose(transfer(expires_in=1))
    later(seconds=2)
    expiry.expire_overdue()
    for status, proposal in ways.items():
        assert f"Its status is {status}." in proven(proposal)
        assert f"Its status is {status}." in findings(agents_copy(agent, proposal))


def test_authorization_by_policy_is_not_shown_as_a_persons_act(console, agent, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda draws: draws - 1)
    console.add_rules(ALLOWANCE)
    console.qualify({"model": "small"})
    assert "Policy authorized it" in proven(agent.propose(transfer("5.00", profile={"model": "small"})))


def test_a_change_to_the_console_can_be_proven(console):
    change = console.countersign(console.admin.ask("add_person", name="Reviewer 4", role="reviewer"))
    assert "The quorum that the log states (administrator) was met" in proven({"id": change.id})


def test_a_signature_stays_proven_after_its_signer_has_left(console, agent, reviewer, bank):
    sent, lapsed = agent.propose(), agent.propose()
    reviewer.approve(sent)
    work(bank)
    reviewer.approve(lapsed)
    console.change(people.set_roles, reviewer.id, [])
    console.change(passkeys.revoke, reviewer.passkey.id)
    work(bank)
    assert "The quorum (reviewer) was met" in proven(sent)
    assert "It does not stand authorized" in proven(lapsed)


def alterations(value):
    """The value with one thing changed, added or removed, for each such thing."""
    if isinstance(value, dict | list):
        for at in value if isinstance(value, dict) else range(len(value)):
            for altered in alterations(value[at]):
                (changed := copy.copy(value))[at] = altered
                yield changed
            del (shorter := copy.copy(value))[at]
            yield shorter
        yield value | {"more": 1} if isinstance(value, dict) else [*value, *value[-1:]] if value else [""]
    elif isinstance(value, str):
        for at in (0, len(value) // 2, len(value) - 3):
            yield value[:at] + chr(ord(value[at]) ^ 1) + value[at + 1 :]
        yield value + "\n"
    else:
        yield (value or 0) + 1
    yield [] if value is None else None


def test_altering_any_value_fails_it(agent, reviewer):
    reviewer.approve(proposal := agent.propose())
    evidence = agents_copy(agent, proposal, since=3)
    altered = list(alterations(evidence))
    assert len(altered) > 300
    for each in altered:
        with pytest.raises(VerificationError):
            verifier.verify_bundle(each, key())


def test_an_attestation_cannot_be_taken_for_a_checkpoint(agent):
    evidence = agents_copy(agent, agent.propose())
    with pytest.raises(InvalidNote):
        Checkpoint.open(evidence["attestation"], key())
    with pytest.raises(VerificationError, match="not the bundle that the console signed"):
        verifier.verify_bundle(evidence | {"attestation": evidence["checkpoint"]}, key())


def test_a_bundle_proves_that_the_log_extends_an_earlier_checkpoint(agent):
    held = []
    for _ in range(3):
        held.append(Checkpoint.open(checkpoints.advance(), key()))
        proposal = agent.propose()
    held.append(Checkpoint.open(checkpoints.advance(), key()))
    agent.propose()
    held.append(Checkpoint.open(checkpoints.advance(), key()))
    for since in held:
        evidence = agents_copy(agent, proposal, **({"since": since.size} if since in held[:2] else {}))
        verifier.verify_bundle(evidence, key(), since)
        with pytest.raises(VerificationError, match="forked"):
            verifier.verify_bundle(evidence, key(), Checkpoint(since.origin, since.size, bytes(32)))
    with pytest.raises(VerificationError, match=f"since={held[0].size}"):
        verifier.verify_bundle(evidence, key(), held[0])
    with pytest.raises(VerificationError, match="rolled back"):
        verifier.verify_bundle(evidence, key(), Checkpoint(since.origin, since.size + 1, since.root))


def test_content_that_was_deleted_with_sql_raises_an_alarm(agent):
    proposal = agent.propose()
    with intruder() as cursor:
        cursor.execute("INSERT INTO audit_erasure VALUES ('', %s, '', '', now())", [proposal["fingerprint"]])
        cursor.execute("DELETE FROM audit_content WHERE digest = decode(%s, 'hex')", [proposal["fingerprint"][7:]])
    refused(agent.http.get(f"/api/v1/proposals/{proposal['id']}/evidence"), 409, "alarm")
    refused(agent.document(proposal), 409, "alarm")


def test_the_command_needs_no_django(agent, reviewer, tmp_path):
    reviewer.approve(proposal := agent.propose(tool_call({"text": "\x9b2J"})))
    (file := tmp_path / "bundle.json").write_text(json.dumps(agents_copy(agent, proposal), indent=2))
    program = "import sys; sys.modules['django'] = None; from approvals.site.cli import main; main()"
    command = [sys.executable, "-c", program, "verify", file, "--key", str(key())]
    result = subprocess.run(command, capture_output=True, text=True, env={})
    assert (result.returncode, result.stdout.partition(".")[0]) == (0, "VERIFIED ONLY IN PART"), result.stderr
    assert "\\x9b2J" in result.stdout
