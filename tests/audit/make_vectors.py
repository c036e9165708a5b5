"""Writes docs/vectors anew, or the folder in $VECTORS: pytest tests/audit/make_vectors.py"""

import json
import os
import time
from pathlib import Path

import pytest

from approvals.execution import restore
from approvals.oversight import witnesses
from approvals.permissions import coverage
from approvals.proposals import expiry
from audit import bundle, checkpoints, export, keys
from audit.proof import merkle, notes
from audit.proof.notes import Checkpoint, Signer
from tests.audit import test_forgeries, test_replay
from tests.audit.evidence import Forgery, agents_copy, attested, attested_lines, key
from tests.audit.test_cosigning import configure, cosign_now
from tests.audit.test_forgeries import AUTHORIZED, SENT, SUBMITTED
from tests.audit.test_format_page import VECTORS
from tests.audit.vector_folder import VectorFolder
from tests.execution import sepa_steps, test_rest
from tests.execution.test_http import keep_working
from tests.execution.test_restore import backup  # noqa: F401 - a fixture
from tests.gateway.conftest import gateway, http_shop, new_gateway, shop  # noqa: F401 - fixtures
from tests.oversight.test_erasure import erase, erase_person
from tests.permissions import support as permissions
from tests.review import test_browser_confirmation as dialog
from tests.review import test_teams as teams
from tests.support.clients import STRANGER, ok, tool_call, transfer
from tests.support.console import DEMO_POLICY, intruder, work
from tests.support.target import DROP, SUCCEEDED
from tests.support.witness import ED25519, ML_DSA_44, StandInWitness

PROFILE = {"model": "example-model"}


@pytest.fixture(scope="module")
def vectors():
    yield (folder := VectorFolder(Path(os.environ.get("VECTORS", VECTORS))))
    folder.close()


@pytest.fixture
def good(vectors):
    return lambda name, proposal: vectors.good(name, bundle.build(proposal["id"]))


def test_one_payment_and_its_forgeries(console, agent, bank, vectors, good):
    since = vectors.text("earlier-checkpoint.txt", checkpoints.advance())
    earlier = Checkpoint.open(checkpoints.newest(), key())
    paid = agent.propose(transfer("20000.00"))
    console.reviewer.approve(paid)
    console.second.approve(paid)
    work(bank)
    vectors.good("full", full := bundle.build(paid["id"], since=earlier.size), since=since)
    vectors.good("agent", agents_copy(agent, paid))

    for forge, error in (*test_forgeries.CASES, *test_replay.CASES):
        forge(forgery := Forgery(paid), console)
        vectors.bad(error if forge.__name__ == "<lambda>" else forge.__name__, forgery.signed(), error)
    *before, last = full["entries"]
    vectors.bad("amount", json.loads(json.dumps(full).replace("20000.00", "90000.00")), "document was altered")
    vectors.bad("inclusion", attested(full | {"entries": [*before, last | {"proof": last["proof"][1:]}]}), "not in the")
    vectors.bad("entry twice", attested(full | {"entries": [*before, last, last]}), "not in the order")
    other_key = Signer(key().name, bytes(32))
    note = other_key.sign(notes.split(full["checkpoint"])[0])
    vectors.bad("checkpoint", attested(full | {"checkpoint": note}), "not signed by the key")
    rest = {digest: raw for digest, raw in full["contents"].items() if digest != json.loads(last["entry"])["body"]}
    vectors.bad("outcome left out", full | {"entries": before, "contents": rest}, "that the console signed")
    fork = keys.log_signer().sign(str(Checkpoint(earlier.origin, earlier.size, bytes(32))))
    vectors.bad("fork", full, "has forked", since=vectors.text("forked-checkpoint.txt", fork))

    handed_over, former = Forgery(paid), str(other_key.verifier_key)
    handed_over.insert(SENT, "console.key_rotated", "console", former_key=former, verifier_key=str(key()))
    vectors.bad("hand-over", handed_over.signed(), "key that did not hold it")
    handed_over.edit("console.founded", verifier_key=former)
    vectors.good("key rotated", handed_over.signed())
    test_replay.shift([(skewed := Forgery(paid)).find(SENT)], seconds=-30)
    vectors.good("clocks apart", skewed.signed())

    vectors.good("export", lines := list(export.lines()), since=since)
    head, *entries, _ = lines
    vectors.bad("export cut short", attested_lines([head, *entries[:-1]]), "cut short")
    vectors.bad("export reordered", attested_lines([head, *entries[:-2], *entries[:-3:-1]]), "not where it belongs")
    vectors.bad("export attestation", [head.replace(b",", b", "), *lines[1:]], "that the console signed")
    vectors.bad("export paid twice", paid_twice(lines, paid), "submitted twice")
    erase(console, paid)
    good("erased", paid)
    vectors.good("export erased", export.lines())


def paid_twice(lines, proposal):
    """The same signatures, used again after the proposal has ended."""
    head, *items, _ = map(json.loads, lines)
    items += [item for item in items if json.loads(item["entry"])["subject"] == proposal["id"]]
    tree = merkle.Frontier()
    for item in items:
        tree.append(merkle.leaf_hash(item["entry"].encode()))
    head["checkpoint"] = keys.log_signer().sign(str(Checkpoint(key().name, tree.size, tree.root())))
    numbered = [item | {"index": index} for index, item in enumerate(items)]
    return attested_lines([json.dumps(each).encode() + b"\n" for each in (head, *numbered)])


def test_each_way_to_end_unsent(console, agent, reviewer, vectors, good, later):
    good("information", agent.propose({"status": "information", "text": "The run has ended."}))
    good("waiting", waiting := agent.propose(transfer(rationale="It is due.", profile=PROFILE, run="run-1")))
    good("denied", agent.propose({"status": "proposal", "action": "payment.transfer", **parameters_of(agent, waiting)}))
    reviewer.decide("abstain", waiting)
    console.second.decide("request_changes", waiting, comment="Check the amount.")
    good("changes requested", waiting)
    revised = agent.revise(waiting, transfer("12.00", payee=STRANGER))
    console.third.decide("reject", revised, comment="Unknown payee.")
    good("revised and rejected", revised)
    vectors.good("rejected agent", agents_copy(agent, revised))
    erase_person(console, console.third.id)
    good("person erased", revised)
    ok(agent.act(withdrawn := agent.propose(), "withdraw"))
    good("withdrawn", withdrawn)
    reviewer.approve(unfunded := agent.propose(transfer("5.00", currency="CHF")), agent.propose(transfer("6.00")))
    good("approved in a batch", unfunded)
    change = console.countersign(console.admin.ask("grant_role", person=reviewer.id, role="treasurer"))
    good("console change", {"id": change.id})
    expired = agent.propose(transfer(expires_in=60))
    later(minutes=2)
    expiry.expire_overdue()
    good("expired", expired)
    vectors.good("export unsent", export.lines())


def parameters_of(agent, proposal):
    return {"parameters": agent.document(proposal).json()["parameters"]}


def test_each_way_to_execute(console, agent, reviewer, bank, target, vectors, good, later):
    reviewer.approve(call := agent.propose(tool_call()))
    ok(agent.act(call, "claim"))
    ok(agent.act(call, "outcome", {"status": "failed"}))
    good("claimed and failed", call)
    (forgery := Forgery(call)).find("execution.claimed")["actor"] = reviewer.id
    vectors.bad("claimed by another", forgery.signed(), "other than its proposer claimed")

    reviewer.approve(reopened := agent.propose())
    console.admin.ask("revoke_role", person=reviewer.id, role="reviewer")
    work(bank)
    console.second.approve(reopened)
    console.adopt(DEMO_POLICY.replace("{EUR: 10000}", "{EUR: 100}"))
    work(bank)
    good("reopened and reassessed", reopened)
    console.adopt(DEMO_POLICY)

    retried, unknown = agent.propose(), agent.propose()
    console.second.approve(retried)
    target.on_order = (429, {})
    work(bank)
    console.second.approve(unknown)
    target.on_order, target.on_look_up = DROP, SUCCEEDED
    work(bank)
    target.on_order = SUCCEEDED
    keep_working(bank, later)
    good("sent again", retried)
    good("unknown then succeeded", unknown)
    vectors.good("export executed", export.lines())


def test_a_sepa_file(console, agent, reviewer, vectors, good):
    console.adopt(sepa_steps.SEPA)
    reviewer.approve(paid := agent.propose(transfer("10")))
    sepa_steps.gather(console)
    sepa_steps.upload(console, sepa_steps.statement(sepa_steps.entry("10", (paid, "10"))))
    good("sepa", paid)
    moved = Forgery(paid)
    details = {"fingerprint": paid["fingerprint"], "file": "replacement"}
    moved.insert("execution.succeeded", "execution.moved_to_file", paid["id"], **details)
    vectors.good("sepa file replaced", moved.signed())
    moved.insert(AUTHORIZED, "execution.moved_to_file", paid["id"], **details)
    vectors.bad("moved before it was sent", moved.signed(), "had not been sent")


def test_other_policies(console, agent, reviewer, vectors, good):
    console.add_rules(test_replay.ALLOWANCE.replace("0.01%", "0%"))
    console.qualify(PROFILE)
    good("allowance", allowed := agent.propose(transfer("5.00", profile=PROFILE)))
    (forgery := Forgery(allowed)).find(AUTHORIZED)["actor"] = "console"
    vectors.bad("allowance by another actor", forgery.signed(), "authorized by policy")
    good("over the allowance", agent.propose(transfer("101.00", profile=PROFILE)))
    console.add_rules("exchange_rates: {EUR: 1, USD: 0.92}\n")
    good("two currencies", agent.propose(transfer("10800.00", currency="USD")))

    mapping = "    payment: {amount: /cents, unit: minor, currency: EUR, payee: /order}\n    request:"
    console.adopt(test_rest.POLICY.replace("    request:", mapping))
    refund = {"order": "A/1", "cents": 1250, "ticket": "7"}
    seller = console.add_agent(actions=["shop.refund"])
    reviewer.approve(proposal := seller.propose({"status": "proposal", "action": "shop.refund", "parameters": refund}))
    good("rest request unfunded", proposal)


def test_the_payment_dialog(console, agent, reviewer, bank, vectors, good):
    console.add_rules(dialog.RULE)
    reviewer.decide("approve", paid := agent.propose(), **dialog.in_dialog())
    work(bank)
    good("payment dialog", paid)
    vectors.bad("without the dialog", dialog.sign_again(Forgery(paid), reviewer), "quorum was not met")
    for client_data, error in dialog.wrong_dialogs():
        vectors.bad(f"dialog {error}", dialog.sign_again(Forgery(paid), reviewer, **client_data), "does not verify")
    erase(console, paid)
    good("payment dialog erased", paid)


def test_teams(console, agent, reviewer, vectors, good):
    console.adopt(teams.OWNER_CONFIRMS)
    own = console.add_agent(owner=console.treasurer)
    console.treasurer.approve(call := own.propose(tool_call()))
    good("owner confirms", call)

    cfo, finance = console.add_person("reviewer:cfo"), console.add_person("reviewer:finance")
    console.add_rules("  - {name: two, title: Two, require: {finance or audit: 1, cfo: 1}, in_order: true}\n")
    console.countersign(teams.ask_for_stand_in(cfo, reviewer))
    finance.approve(call := agent.propose(tool_call()))
    reviewer.approve(call)
    good("stand-in in order", call)
    named, long_ago = Forgery(call).body("stand_in.named"), "2020-01-01T00:00:00.000Z"
    for name, kind, person, details in (
        ("stand-in ended", "stand_in.ended", reviewer, {"stand_in": named["stand_in"], "absent": cfo.id}),
        ("stand-in for a lost role", "role.revoked", cfo, {"role": "reviewer:cfo"}),
        ("role past its end", "role.limited", finance, {"role": "reviewer:finance", "ends_at": long_ago}),
    ):
        (forgery := Forgery(call)).insert(AUTHORIZED, kind, person.id, **details)
        vectors.bad(name, forgery.signed(), "quorum was not met")
    forgery.insert(AUTHORIZED, "role.unlimited", finance.id, role="reviewer:finance")
    vectors.good("role without its end", forgery.signed())


def test_standing_permissions(console, agent, reviewer, bank, vectors, good, monkeypatch):
    console.adopt(permissions.PAYMENTS_POLICY)
    permission = permissions.grant(agent, reviewer, times=2)
    permissions.grant(agent, reviewer, **permissions.TO_SUPPLIES)
    paid, call = agent.propose(transfer("100")), agent.propose(permissions.write())
    work(bank)
    ok(agent.act(call, "claim"))
    good("permission", permission)
    good("payment under a permission", paid)
    good("call under a permission", call)
    vectors.good("call under a permission agent", agents_copy(agent, call))
    vectors.good("export permissions", export.lines())
    claimed = "execution.claimed"
    for forge, error in (
        (lambda f: f.insert(claimed, "permission.revoked", permission["id"]), "permission had been revoked"),
        (lambda f: f.insert(claimed, "console.restored", "console", lost_from=0, lost_to=0), "ended by a restore"),
        (lambda f: f.insert(claimed, "role.revoked", reviewer.id, role="reviewer"), "could not have approved"),
        (lambda f: f.remove("execution.succeeded"), "not been signed and put in force"),
        (lambda f: test_replay.shift([f.find(claimed)], hours=2), "permission had run out"),
    ):
        forge(forgery := Forgery(call))
        vectors.bad(error, forgery.signed(), error)

    monkeypatch.setattr(coverage, "_why_not_covered", lambda *_: "")  # a console that covers whatever it is sent
    monkeypatch.setattr(coverage, "_has_room", lambda *_: True)
    agent.propose(permissions.write()), agent.propose(permissions.write())
    vectors.bad("export permission used up", export.lines(), "used up")
    for name, body in (
        ("path outside its permission", permissions.write("/srv/app/../../etc/passwd")),
        ("parameter outside its permission", tool_call({"path": "/srv/app/a", "mode": 1}, "write_file")),
    ):
        vectors.bad(name, bundle.build(agent.propose(body)["id"]), "lies outside its permission")


def test_a_gateway(console, gateway, vectors, good):  # noqa: F811
    good("gateway tool allowed", allowed := gateway.proposal(gateway.call("look", what="stock")))
    good("gateway tool in review", gateway.proposal(gateway.ask("write", text="Hello")))
    for name, value, error in (
        ("tool.access", "review", "policy demands 1 reviewer"),
        ("tool.digest", test_forgeries.OTHER, "another definition of the tool"),
    ):
        forgery = Forgery(allowed)
        digest = forgery.replace(
            forgery.body(SUBMITTED)["assessment"], facts=test_replay.with_fact(forgery, name, value)
        )
        for kind in (SUBMITTED, AUTHORIZED):
            forgery.edit(kind, assessment=digest)
        vectors.bad(f"gateway {name}", forgery.signed(), error)


def test_a_restore(console, agent, reviewer, bank, target, vectors, good, backup):  # noqa: F811
    reviewer.approve(sent := agent.propose())
    checkpoints.advance()
    go_back = backup()
    work(bank)
    checkpoints.advance()
    go_back()
    target.on_look_up = SUCCEEDED
    restore.freeze_if_restored()
    restore.look_up_open_proposals({"bank": bank})
    good("sent before a restore", sent)
    vectors.good("export restored", export.lines())
    with intruder("audit_entry") as cursor:
        cursor.execute("DELETE FROM audit_entry WHERE kind = 'person.signed_in'")
    vectors.bad("export entry lost", export.lines(), "no restore on the record")


@pytest.mark.parametrize(("name", "algorithm"), [("ed25519", ED25519), ("ml-dsa", ML_DSA_44)])
def test_witnesses(agent, reviewer, vectors, name, algorithm):
    with StandInWitness(key(), algorithm=algorithm).serving() as stand_in:
        configure((stand_in.key, stand_in.url))
        demand = {"witness": vectors.text(f"witness-{name}.txt", f"{stand_in.key}\n")}
        cosign_now()
        reviewer.approve(proposal := agent.propose())
        vectors.bad(f"{name} not yet cosigned", bundle.build(proposal["id"]), "no cosignature", **demand)
        cosign_now()
        witnesses.path().unlink()
    vectors.good(f"{name} cosigned", cosigned := bundle.build(proposal["id"]), **demand)
    vectors.good(f"export {name} cosigned", export.lines(), **demand)
    vectors.bad(f"{name} other history", Forgery(proposal).signed(), "witness was shown", **demand)
    note = cosigned["checkpoint"]
    for flaw, line, error in (
        ("other checkpoint", cosigned["witnessed"][0]["checkpoint"].splitlines(keepends=True)[-1], "does not match"),
        ("dated later", stand_in.cosign(notes.split(note)[0], int(time.time()) - 600), "had seen it by"),
    ):
        forged = attested(cosigned | {"witnessed": [{"checkpoint": note + line, "proof": []}]})
        vectors.bad(f"{name} {flaw}", forged, error, **demand)
