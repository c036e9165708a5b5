"""What the holder of the log's key could claim of policy, targets and times. Each forgery is signed again."""

import json
from datetime import datetime, timedelta

import pytest

from approvals import verifier
from approvals.verifier import replay
from audit import bundle, export
from audit.proof import canonical, checkers, formats
from audit.proof.content_reader import VerificationError
from audit.proof.quorum import Requirement
from tests.audit.evidence import Forgery, agents_copy, findings, key, proven
from tests.audit.test_forgeries import APPROVED, AUTHORIZED, SENT, SUBMITTED, one_approval_fewer, refile
from tests.support.clients import tool_call, transfer
from tests.support.console import DEMO_POLICY, work

ADOPTED = "policy.adopted"
NO_ONE = Requirement().to_json()
ONE = NO_ONE | {"quorums": [{"seats": ["reviewer"], "ordered": False}]}
LAX = DEMO_POLICY.replace("{EUR: 10000}", "{EUR: 99000}")
ALLOWANCE = """
allow:
  - name: small
    title: Small payments
    action: payment.transfer
    when: payee.status == "known"
    up_to: {EUR: 100}
    up_to_24h: {EUR: 500}
    owner: Finance
    justification: They are small.
    review_by: 2099-01-01
    sample: 0.01%
"""
CASES = []


def says(words):
    return lambda forge: CASES.append((forge, words)) or forge


@pytest.fixture
def paid(console, agent, bank):
    proposal = agent.propose(transfer("20000.00"))
    console.reviewer.approve(proposal)
    console.second.approve(proposal)
    work(bank)
    return proposal


def assessment(f):
    return f.read(f.body(SUBMITTED)["assessment"])


def reassess(f, c, **changes):
    """Changes the assessment, and has both reviewers sign it."""
    requirement = changes.pop("requirement", None)
    f.edit(SUBMITTED, assessment=f.replace(f.body(SUBMITTED)["assessment"], **changes))
    refile(f, c, requirement=requirement)


def with_fact(f, name, value):
    facts = assessment(f)["facts"]
    return facts | {name: facts[name] | {"value": value}}


def without_signers(f):
    for _ in range(2):
        one_approval_fewer(f)
    digest = f.replace(f.body(SUBMITTED)["assessment"], requirement=NO_ONE, checks=[])
    f.edit(SUBMITTED, assessment=digest, requirement=NO_ONE)
    f.edit(AUTHORIZED, assessment=digest, signatures=[])
    f.find(AUTHORIZED)["actor"] = "policy"


def shift(entries, **by):
    for entry in entries:
        entry["time"] = canonical.timestamp(datetime.fromisoformat(entry["time"]) + timedelta(**by))


def policy(f, source):
    return f.store({"format": formats.POLICY, "source": source, "salt": canonical.salt()})


@says("policy demands 2 reviewers, but the assessment asks for no person")
def authorized_by_policy_with_no_signers(f, c):
    without_signers(f)


@says("policy was left out")
def the_same_with_the_policy_withheld(f, c):
    without_signers(f)
    f.leave_out(assessment(f)["policy"], "withheld")


@says("document was left out")
def the_same_with_the_document_withheld(f, c):
    without_signers(f)
    f.leave_out(f.body(SUBMITTED)["fingerprint"], "withheld")


@says("change to the console needs a signature")
def the_same_as_a_change_to_the_console(f, c):
    refile(f, c, {"action": "console.pay"})


@says("policy demands 2 reviewers, but the assessment asks for 1 reviewer")
def a_lower_quorum(f, c):
    refile(f, c, requirement=ONE)


@says("another policy than the one in force")
def a_policy_that_was_never_adopted(f, c):
    reassess(f, c, policy=policy(f, LAX), requirement=ONE)


@says("another policy than the one in force")
def a_policy_that_had_been_replaced(f, c):
    f.insert(SUBMITTED, ADOPTED, "policy", policy=policy(f, LAX))


@says("dated before its policy was adopted")
def a_policy_that_was_adopted_later(f, c):
    shift([f.find(ADOPTED)], days=1)


@says("cannot be run")
def a_policy_that_does_not_load(f, c):
    f.edit(ADOPTED, policy=(digest := f.replace(assessment(f)["policy"], source="actions: 1")))
    reassess(f, c, policy=digest)


@says("less than this payment alone")
def a_total_that_leaves_the_payment_out(f, c):
    reassess(f, c, facts=with_fact(f, "payee.total_24h", 1), requirement=ONE)


@says("rule known-payee says warn")
def a_warning_that_the_signers_were_not_shown(f, c):
    reassess(f, c, facts=with_fact(f, "payee.status", "other_account"))


@says("Policy denied it, and yet")
def a_denial_that_was_passed_over(f, c):
    denial = {"rule": "blocked", "title": "", "outcome": "violated", "effect": "deny", "detail": ""}
    warning = denial | {"rule": "known-payee", "effect": "warn"}
    reassess(f, c, facts=with_fact(f, "payee.status", "blocked"), checks=[*assessment(f)["checks"], warning, denial])


@says("another account than its policy")
def a_paying_account_that_policy_does_not_name(f, c):
    refile(f, c, {"target": {"mode": "execute", "executor": "bank", "account": "other"}})


@says("another request than its policy")
def a_request_that_policy_does_not_build(f, c):
    target = f.read(f.body(SUBMITTED)["fingerprint"])["target"]
    refile(f, c, {"format": formats.DOCUMENT_V2, "target": target | {"request": {"path": "/payouts"}}})


@says("through the executor other, but what was signed names bank")
def another_executor(f, c):
    f.edit(SENT, executor="other")


@says("through the executor other")
def another_executor_for_a_second_attempt(f, c):
    details = {name: each for name, each in f.body(SENT).items() if name not in ("format", "salt")}
    f.insert("execution.succeeded", "execution.sent_again", f.bundle["proposal"], **details | {"executor": "other"})


@says("through the executor sepa")
def a_sepa_file_in_place_of_the_executor(f, c):
    f.insert(SENT, "execution.gathered", f.bundle["proposal"], fingerprint=f.body(SENT)["fingerprint"], file="1")
    f.remove(SENT)


@says("carried out in gate mode, but what was signed says execute")
def a_claim_in_execute_mode(f, c):
    details = {name: f.body(SENT)[name] for name in ("fingerprint", "not_after")}
    f.insert(SENT, "execution.claimed", f.bundle["proposal"], c.agent_id, **details)
    f.remove(SENT)


@says("though it follows an entry of")
def sent_before_it_was_approved(f, c):
    shift([f.find(SENT)], minutes=-2)


@says("but its assessment was made at")
def all_entries_years_before_their_statements(f, c):
    shift(f.entries, days=-1000)


@says("before the statement that was signed")
def the_same_with_the_assessment_withheld(f, c):
    shift(f.entries, days=-1000)
    f.leave_out(f.body(SUBMITTED)["assessment"], "withheld")


@says("quorum was not met")
def a_signer_who_owned_the_agent_while_signing(f, c):
    terms = {name: each for name, each in f.body("agent.set").items() if name not in ("format", "salt")}
    f.insert(APPROVED, "agent.set", c.agent_id, **terms | {"owner": c.second.id})
    f.insert(AUTHORIZED, "agent.set", c.agent_id, **terms)


def test_each_forgery_is_refused(console, paid):
    sound = Forgery(paid)
    reassess(sound, console)
    assert "That policy had been adopted" in findings(sound.signed())
    for forge, words in CASES:
        forge(forgery := Forgery(paid), console)
        with pytest.raises(VerificationError, match=words):
            findings(forgery.signed())


def test_a_full_bundle_says_what_it_proves_and_what_it_trusts(paid):
    proved, trusted = proven(paid).split("Proved:")[1].split("Taken on trust:")
    for words in (
        "run again",
        "was in force",
        "The quorum (reviewer, reviewer)",
        "was barred",
        "by the executor",
        "in order",
    ):
        assert words in proved
    assert "The facts that policy read" in trusted
    assert "withheld" not in trusted


def test_an_agents_copy_says_that_it_does_not_prove_its_quorum(agent, paid):
    lowered = Forgery(paid)
    lowered.edit(AUTHORIZED, signatures=one_approval_fewer(lowered))
    lowered.edit(SUBMITTED, requirement=ONE)
    lowered.leave_out(lowered.body(SUBMITTED)["assessment"], "withheld")
    for evidence in (agents_copy(agent, paid), lowered.signed()):
        said = findings(evidence)
        assert "This file does not prove its quorum" in said
        assert "The quorum (" not in said
        assert "Who had to sign" in said.split("What it says:")[0]


def test_a_bundle_from_before_adoptions_were_carried_is_replayed_all_the_same(paid):
    older = Forgery(paid)
    older.remove(ADOPTED)
    assert "That the policy was adopted" in findings(older.signed()).split("What it says:")[0]
    without_signers(older)
    with pytest.raises(VerificationError, match="policy demands 2 reviewers"):
        findings(older.signed())


def test_clocks_a_little_apart_are_reported(paid):
    shift([(forgery := Forgery(paid)).find(SENT)], seconds=-30)
    assert "a later one has an earlier time" in findings(forgery.signed()).split("Taken on trust:")[1]


def test_a_bundle_carries_the_policies_that_it_was_assessed_under_and_no_others(console, agent, reviewer, bank):
    console.adopt(LAX)
    reviewer.approve(proposal := agent.propose(transfer("20000.00")))
    console.adopt(LAX + "# unused\n")
    console.adopt(DEMO_POLICY)
    work(bank)
    console.adopt(LAX + "# later\n")
    pieces = map(json.loads, bundle.build(proposal["id"])["contents"].values())
    assert {piece["source"] for piece in pieces if piece["format"] == formats.POLICY} == {LAX, DEMO_POLICY}
    assert "That policy had been adopted" in proven(proposal)


def test_an_allowance_is_held_to_its_day_and_to_a_first_revision(console, agent):
    console.add_rules(ALLOWANCE)
    f = Forgery(agent.propose(transfer("5.00")))
    document, made = f.read(f.body(SUBMITTED)["fingerprint"]), assessment(f)
    made |= {
        "facts": with_fact(f, "allowance.draw", 9999) | {"allowance.suspended": {"value": ""}},
        "requirement": NO_ONE,
    }

    def discrepancy(document, made):
        return replay.discrepancy(DEMO_POLICY + ALLOWANCE, canonical.dumps(document), canonical.dumps(made), True)

    assert discrepancy(document, made) is None
    assert "covered a revision" in discrepancy(document | {"revision": 2}, made)
    assert "earlier date" in discrepancy(document, made | {"at": "2099-06-01T00:00:00.000Z"})


def test_a_document_cannot_outlive_its_rule(console, agent, reviewer):
    console.add_rules("  - {name: brief, title: Brief, expires_in: 1h}\n")
    proposal = agent.propose(tool_call())
    assert proven(proposal)
    f = Forgery(proposal)
    fingerprint = f.replace(f.body(SUBMITTED)["fingerprint"], expires_at="2099-01-01T00:00:00.000Z")
    f.edit(
        SUBMITTED,
        fingerprint=fingerprint,
        assessment=f.replace(f.body(SUBMITTED)["assessment"], fingerprint=fingerprint),
    )
    with pytest.raises(VerificationError, match="expires later than its policy allows"):
        findings(f.signed())


def test_an_export_is_replayed_too_in_another_process(agent, monkeypatch):
    monkeypatch.setattr(checkers, "BATCH_SIZE", 1)
    monkeypatch.setattr(checkers, "_PROCESSES", 1)
    agent.propose(transfer("20000.00"))
    items = [json.loads(line) for line in export.lines()]
    item = next(item for item in items if SUBMITTED in item.get("entry", ""))
    entry, contents = json.loads(item["entry"]), item["contents"]

    def replace(digest, **changes):
        raw = canonical.dumps(json.loads(contents.pop(digest)) | changes)
        contents[canonical.digest(raw)] = raw.decode()
        return canonical.digest(raw)

    lowered = replace(json.loads(contents[entry["body"]])["assessment"], requirement=ONE)
    item["entry"] = canonical.dumps(
        entry | {"body": replace(entry["body"], assessment=lowered, requirement=ONE)}
    ).decode()
    with pytest.raises(VerificationError, match=f"Entry {item['index']}: On the recorded facts"):
        verifier.verify_export([json.dumps(each).encode() for each in items], key())
