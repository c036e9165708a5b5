"""Each refusal changes one thing in a signature that would otherwise pass."""

import hashlib
import json

import pytest
import rfc8785

from approvals.identity import passkeys
from approvals.identity.models import Passkey
from audit.content import Contents
from audit.proof import assertions, signatures
from audit.proof.canonical import b64url
from countersign.testing import passkey as flags
from tests.support.clients import Person, item, ok, refused, transfer
from tests.support.console import client


@pytest.fixture
def proposal(agent):
    return agent.propose()


def test_the_challenge_is_the_digest_of_the_canonical_statement(reviewer, proposal):
    begun = ok(reviewer.begin("approve", proposal))
    statement = json.loads(begun["statement"])

    assert begun["statement"].encode() == rfc8785.dumps(statement)
    assert begun["options"]["challenge"] == b64url(hashlib.sha256(begun["statement"].encode()).digest())
    assert begun["options"]["userVerification"] == "required"
    assert set(statement) == {"format", "console", "reviewer", "decision", "items", "comment", "nonce", "expires_at"}
    assert (statement["reviewer"], statement["items"]) == (reviewer.id, [item(proposal)])


def test_a_signature_is_stored_whole_and_verifies_later(console, agent, reviewer, proposal):
    reviewer.approve(proposal)

    assert agent.status(proposal) == "authorized"
    [signed] = [event for event in console.events(proposal) if event.kind.name == "review.approved"]
    stored = Contents().json(signed.body["signature"], of="test")
    ours, theirs = (Passkey.objects.get(person=each.id).public_key for each in (reviewer, console.second))
    assert signatures.verify(stored, person=reviewer.id, public_key=ours)["items"] == [item(proposal)]
    with pytest.raises(assertions.InvalidCredential):
        signatures.verify(stored, person=reviewer.id, public_key=theirs)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"origin": "http://localhost:8001"}, "origin"),
        ({"rp_id": "example.org"}, "RP ID"),
        ({"crossOrigin": True}, "frame"),
        ({"topOrigin": "https://example.org"}, "frame"),
        ({"flags": flags.PRESENT}, "not verified"),
        ({"flags": flags.VERIFIED}, "not present"),
        ({"type": "webauthn.create"}, "type"),
        ({"challenge": b64url(bytes(32))}, "challenge"),
        ({"user_handle": b64url(b"person-0")}, "another person"),
    ],
    ids=str,
)
def test_a_flawed_assertion_is_refused_and_logged(console, agent, reviewer, proposal, flaw, cause):
    problem = refused(reviewer.finish(reviewer.sign("approve", proposal, **flaw)), 403, "bad_signature")

    assert cause in problem["detail"]
    assert agent.status(proposal) == "proposal"
    assert console.kinds(proposal) == ["proposal.submitted", "refusal.signature"]


def test_a_passkey_has_to_name_its_person_only_at_sign_in(agent, reviewer, proposal):
    handle = reviewer.passkey.user_handle
    reviewer.passkey.user_handle = None
    ok(reviewer.finish(reviewer.sign("approve", proposal)))
    assert "names no person" in refused(reviewer.sign_in(), 403, "bad_signature")["detail"]
    ok(reviewer.sign_in(user_handle=handle))


def test_a_signature_for_one_proposal_fails_on_another(agent, reviewer, proposal):
    other = agent.propose()
    ours, theirs = reviewer.sign("approve", proposal), reviewer.sign("approve", other)

    refused(reviewer.finish(theirs | {"credential": ours["credential"]}), 403, "bad_signature")
    ok(reviewer.finish(ours))
    assert (agent.status(proposal), agent.status(other)) == ("authorized", "proposal")


def test_a_statement_that_the_console_did_not_write_is_refused(reviewer, proposal):
    begun = ok(reviewer.begin("reject", proposal))
    statement = begun["statement"].replace("reject", "approve")
    credential = reviewer.passkey.get(begun["options"], challenge=b64url(signatures.challenge_of(statement)))
    refused(reviewer.finish({"statement": statement, "credential": credential}), 409, "unknown_challenge")


def test_a_signature_on_an_old_revision_is_refused(agent, reviewer, proposal):
    signed = reviewer.sign("approve", proposal)
    agent.revise(proposal, transfer("9000.00"))

    refused(reviewer.finish(signed), 409, "stale")
    refused(reviewer.begin("approve", proposal), 409, "stale")
    assert agent.status(proposal) == "proposal"


def test_a_statement_works_once(reviewer, proposal):
    signed = reviewer.sign("abstain", proposal)
    ok(reviewer.finish(signed))
    refused(reviewer.finish(signed), 409, "unknown_challenge")


def test_a_statement_lives_five_minutes(reviewer, proposal, later):
    in_time, too_late = reviewer.sign("abstain", proposal), reviewer.sign("approve", proposal)
    later(seconds=290)
    ok(reviewer.finish(in_time))
    later(seconds=11)
    refused(reviewer.finish(too_late), 409, "expired_challenge")


def test_another_persons_key_is_refused(console, reviewer, proposal):
    begun = ok(reviewer.begin("approve", proposal))
    borrowed = {"statement": begun["statement"], "credential": console.second.passkey.get(begun["options"])}
    refused(reviewer.finish(borrowed), 403, "not_your_passkey")
    refused(console.second.finish(borrowed), 409, "unknown_challenge")

    reviewer.passkey.key = console.second.passkey.key
    refused(reviewer.finish(reviewer.sign("approve", proposal)), 403, "bad_signature")


def test_a_revoked_key_is_refused(console, reviewer, proposal):
    signed = reviewer.sign("approve", proposal)
    console.change(passkeys.revoke, reviewer.passkey.id)
    refused(reviewer.finish(signed), 401, "signed_out")


@pytest.mark.parametrize("part", ["clientDataJSON", "authenticatorData", "signature", "userHandle"])
@pytest.mark.parametrize("rubbish", ["AAAA", "W10", "é", 7])
def test_rubbish_in_a_credential_is_a_refusal(reviewer, proposal, part, rubbish):
    signed = reviewer.sign("approve", proposal)
    signed["credential"]["response"][part] = rubbish
    refused(reviewer.finish(signed), 403, "bad_signature")


def test_signing_needs_the_csrf_token(reviewer, proposal):
    refused(reviewer.http.post("/sign/finish", json=reviewer.sign("approve", proposal)), 403, "csrf")


def test_a_synced_passkey_may_count_nothing_and_change_its_backup_state(console, agent):
    person = console.add_person("reviewer", flags=flags.SYNCED)
    person.decide("approve", agent.propose(), counter=5)
    person.decide("approve", agent.propose(), counter=0)
    assert "passkey.backup_changed" not in console.kinds()

    person.decide("approve", agent.propose(), flags=flags.SYNCED & ~flags.BACKED_UP)
    assert "passkey.backup_changed" in console.kinds()


def test_a_first_signature_is_held_against_what_the_passkey_said_when_it_was_made(console, agent):
    counting, unsaved = Person(client()), console.add_person("reviewer", flags=flags.SYNCED & ~flags.BACKED_UP)
    ok(counting.register(console.invite("reviewer"), counter=7))

    refused(counting.finish(counting.sign("approve", agent.propose(), counter=7)), 403, "counter_went_back")
    unsaved.decide("approve", agent.propose())
    assert "passkey.backup_changed" not in console.kinds()


def test_a_security_key_that_counts_backwards_is_refused(agent, reviewer):
    first, second = (reviewer.sign("approve", agent.propose(), counter=count) for count in (5, 6))
    ok(reviewer.finish(second))
    ok(reviewer.finish(first))
    refused(reviewer.finish(reviewer.sign("approve", agent.propose(), counter=6)), 403, "counter_went_back")
