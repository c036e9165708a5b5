"""Each bundle here is altered in one way and then signed again with the log's key, so only the inner check can tell."""

import json

import pytest

from approvals import verifier
from approvals.proposals.models import DRILL
from audit.proof import canonical, formats, kinds, signatures
from audit.proof.assertions import RelyingParty
from audit.proof.content_reader import VerificationError
from audit.proof.statuses import Status
from countersign.testing.passkey import PRESENT, SYNCED
from tests.audit.evidence import Forgery, attested, findings, key
from tests.support.clients import transfer
from tests.support.console import work

SUBMITTED, APPROVED, AUTHORIZED, SENT = "proposal.submitted", "review.approved", "proposal.authorized", "execution.sent"
OTHER = "sha256:" + "0" * 64
CASES = []


def says(words):
    return lambda forge: CASES.append((forge, words)) or forge


def sign_again(f, person, *, number=-1, party=None, flaws=None, **changes):
    """Replaces an approval with a real signature over a changed statement."""
    old = f.body(APPROVED, number)["signature"]
    signature = json.loads(f.contents.pop(old))
    party = party or RelyingParty(signature["rp_id"], signature["origin"])
    statement = canonical.dumps(json.loads(signature["statement"]) | {"reviewer": person.id} | changes).decode()
    options = {"challenge": canonical.b64url(signatures.challenge_of(statement)), "rpId": party.id}
    new = f.store(signatures.assemble(party, statement, person.passkey.get(options, **flaws or {})))
    f.edit(APPROVED, number, signature=new)
    f.find(APPROVED, number)["actor"] = person.id
    f.edit(AUTHORIZED, signatures=[new if each == old else each for each in f.body(AUTHORIZED)["signatures"]])


def refile(f, console, document=None, requirement=None):
    """Changes the document or the requirement, and has both reviewers sign the result."""
    body = f.body(SUBMITTED)
    requirement = body["requirement"] | (requirement or {})
    named = {"fingerprint": f.replace(body["fingerprint"], **document or {})}
    named["assessment"] = f.replace(body["assessment"], requirement=requirement, **named)
    f.edit(SUBMITTED, requirement=requirement, **named)
    for number, person in enumerate((console.reviewer, console.second)):
        f.edit(APPROVED, number, **named)
        sign_again(f, person, number=number, items=[{"proposal": f.bundle["proposal"], **named}])
    f.edit(AUTHORIZED, **named)
    f.edit(SENT, fingerprint=named["fingerprint"])


def one_approval_fewer(f):
    signature = f.body(APPROVED)["signature"]
    f.remove(APPROVED)
    del f.contents[signature]
    return [each for each in f.body(AUTHORIZED)["signatures"] if each != signature]


def alter_signature(f, **changes):
    f.edit(APPROVED, signature=f.replace(f.body(APPROVED)["signature"], **changes))


def alter_assessment(f, **changes):
    f.edit(SUBMITTED, assessment=f.replace(f.body(SUBMITTED)["assessment"], **changes))


def lose(f, kind, person, before, **details):
    f.insert(before, kind, person.id, **details)


@says("quorum was not met")
def a_role_that_was_given_back_after_signing(f, c):
    lose(f, "role.revoked", c.second, AUTHORIZED, role="reviewer")
    lose(f, "role.granted", c.second, AUTHORIZED, role="reviewer")


@says("quorum was not met")
def a_synced_passkey_where_a_bound_one_is_required(f, c):
    refile(f, c, requirement={"device_bound": True})
    assert findings(f.signed())
    sign_again(f, c.second, flaws={"flags": SYNCED})


@says("quorum was not met")
def signatures_out_of_turn(f, c):
    of_policy = f.body(SUBMITTED)["requirement"]["quorums"]
    refile(f, c, requirement={"quorums": [*of_policy, {"seats": [c.reviewer.id, c.second.id], "ordered": True}]})
    assert findings(f.signed())
    refile(f, c, requirement={"quorums": [*of_policy, {"seats": [c.second.id, c.reviewer.id], "ordered": True}]})


@says("quorum was not met")
def a_signer_who_has_come_to_own_the_agent(f, c):
    terms = {"name": "x", "actions": [], "most_a_minute": None, "most_open": None}
    f.insert(AUTHORIZED, "agent.set", c.agent_id, owner=c.second.id, **terms)


@says("quorum was not met")
def a_signer_who_issued_the_agents_token(f, c):
    f.find("token.issued")["actor"] = c.second.id
    f.insert(SUBMITTED, "token.revoked", c.agent_id, token=f.body("token.issued")["token"])
    assert findings(f.signed())
    f.entries.remove(revocation := f.find("token.revoked"))
    f.entries.insert(f.entries.index(f.find(APPROVED)), revocation)


@says("neither an agent nor a person")
def a_drill(f, c):
    f.find(SUBMITTED)["actor"] = DRILL
    refile(f, c, {"proposer": DRILL})


@says("not canonical")
def a_key_given_twice(f, c):
    entry = f.find("execution.succeeded")
    raw = f.contents.pop(entry["body"]).replace("{", '{"detail":"other",', 1)
    entry["body"] = canonical.digest(raw.encode())
    f.contents[entry["body"]] = raw


@says("registered before")
def one_passkey_for_two_people(f, c):
    f.edit("passkey.added", public_key=f.body("passkey.added", 0)["public_key"])


def revised_by(f, actor):
    details = {name: each for name, each in f.body(SUBMITTED).items() if name not in ("format", "salt")}
    f.insert(APPROVED, "proposal.revised", f.bundle["proposal"], actor, **details)


CASES += [
    (lambda f, c: f.edit(AUTHORIZED, signatures=one_approval_fewer(f)), "quorum was not met"),
    (lambda f, c: one_approval_fewer(f), "cites a signature"),
    (lambda f, c: f.edit(AUTHORIZED, signatures=f.body(AUTHORIZED)["signatures"][:1]), "quorum was not met"),
    (lambda f, c: sign_again(f, c.reviewer), "quorum was not met"),
    (lambda f, c: f.edit(SUBMITTED, owner=c.second.id), "another owner"),
    (lambda f, c: f.edit("role.granted", role="compliance"), "quorum was not met"),
    (lambda f, c: lose(f, "passkey.revoked", c.second, SENT, passkey=c.second.passkey.id), "quorum was not met"),
    (lambda f, c: lose(f, "passkey.revoked", c.second, APPROVED, passkey=c.second.passkey.id), "did not belong"),
    (lambda f, c: lose(f, "role.revoked", c.second, APPROVED, role="reviewer"), "had no role"),
    (lambda f, c: f.find(APPROVED).update(actor=c.reviewer.id), "did not belong"),
    (lambda f, c: sign_again(f, c.second, flaws={"flags": PRESENT}), "does not verify"),
    (lambda f, c: sign_again(f, c.second, flaws={"origin": "https://example.org"}), "does not verify"),
    (lambda f, c: sign_again(f, c.second, reviewer=c.reviewer.id), "not a statement by this person"),
    (lambda f, c: sign_again(f, c.second, party=RelyingParty("example.org", "http://localhost:8000")), "its RP ID"),
    (lambda f, c: sign_again(f, c.second, decision="reject"), "what was signed says reject"),
    (lambda f, c: sign_again(f, c.second, console="countersign/other"), "another console"),
    (lambda f, c: sign_again(f, c.second, items=[]), "not over this proposal"),
    (lambda f, c: sign_again(f, c.second, expires_at="2020-01-01T00:00:00.000Z"), "statement had expired"),
    (lambda f, c: sign_again(f, c.second, scope="all"), "does not know: scope"),
    (lambda f, c: alter_signature(f, format=formats.COMMENT), "not in the format"),
    (lambda f, c: refile(f, c, {"expires_at": "2020-01-01T00:00:00.000Z"}), "proposal had expired"),
    (lambda f, c: refile(f, c, {"proposal": "0" * 32}), "names another console, proposal"),
    (lambda f, c: refile(f, c, requirement={"proposer_signs": True}), "its own proposer"),
    (lambda f, c: refile(f, c, requirement={"quorums": []}), "policy demands 2 reviewers"),
    (lambda f, c: alter_assessment(f, fingerprint=OTHER), "assessment is of another document"),
    (lambda f, c: f.edit(SUBMITTED, requirement=f.body(SUBMITTED)["requirement"] | {"quorums": []}), "another require"),
    (lambda f, c: f.edit(SENT, fingerprint=OTHER), "names another document"),
    (lambda f, c: f.remove(AUTHORIZED), "proposal cannot become executing"),
    (lambda f, c: f.insert(SENT, "proposal.withdrawn", f.bundle["proposal"]), "had ended"),
    (lambda f, c: f.entries.append(f.find(SUBMITTED)), "submitted twice"),
    (lambda f, c: revised_by(f, c.second.id), "other than its proposer"),
    (lambda f, c: f.remove("console.founded"), "must begin with"),
    (lambda f, c: f.edit("console.founded", verifier_key="other"), "another key"),
    (lambda f, c: f.find(SENT).update(kind="execution.unheard_of"), "knows no execution entry"),
    (lambda f, c: f.find(SENT).update(layer="persona"), "knows no persona entry"),
    (lambda f, c: f.leave_out(f.find("role.granted")["body"], "withheld"), "the proof needs it"),
    (lambda f, c: f.leave_out(f.body(APPROVED)["signature"], "withheld"), "signature was left out"),
    (lambda f, c: f.leave_out(f.find(SENT)["body"], "erased"), "no erasure is on the record"),
    (lambda f, c: f.contents.pop(f.find(SENT)["body"]), "is missing"),
    (lambda f, c: f.contents.update({f.find(SENT)["body"]: "{}"}), "was altered"),
    (lambda f, c: f.store({"more": 1}), "no entry names"),
    (lambda f, c: f.bundle.update(proposal="0" * 32), "not those of the proposal"),
    (lambda f, c: f.bundle.update(console="countersign/other"), "another console than its checkpoint"),
]


@pytest.fixture
def paid(console, agent, bank):
    proposal = agent.propose(transfer("20000.00"))
    console.reviewer.approve(proposal)
    console.second.approve(proposal)
    work(bank)
    return proposal


def test_each_inner_check_stops_its_forgery(console, paid):
    sound = Forgery(paid)
    refile(sound, console)
    assert "succeeded" in findings(sound.signed())
    for forge, words in CASES:
        forge(forgery := Forgery(paid), console)
        with pytest.raises(VerificationError, match=words):
            verifier.verify_bundle(forgery.signed(), key())


def test_inclusion_order_and_completeness_are_checked(paid):
    evidence = Forgery(paid).bundle
    *before, last = evidence["entries"]
    for entries, words in (
        ([*before, last | {"proof": last["proof"][1:]}], "not in the log"),
        ([*before, last, last], "not in the order"),
    ):
        with pytest.raises(VerificationError, match=words):
            verifier.verify_bundle(attested(evidence | {"entries": entries}), key())

    del evidence["contents"][json.loads(last["entry"])["body"]]
    assert "status is executing" in findings(attested(evidence | {"entries": before}))
    with pytest.raises(VerificationError, match="not the bundle that the console signed"):
        verifier.verify_bundle(evidence | {"entries": before}, key())


def test_a_new_kind_needs_no_change_to_the_verifier(paid, monkeypatch):
    new = kinds.Kind("execution.posted", "", frozenset({"by"}), "execution", Status.EXECUTING, False)
    monkeypatch.setitem(kinds.KINDS, new.name, new)
    forgery = Forgery(paid)
    forgery.insert(SENT, new.name, paid["id"], by="post")
    forgery.remove(SENT)
    assert "succeeded" in findings(forgery.signed())
