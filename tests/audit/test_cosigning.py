"""The console as a log before a stand-in witness, and `countersign witness` as a witness."""

import hashlib
import json
import re
import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from approvals import verifier
from approvals.oversight import witnesses
from approvals.verifier import command
from audit import bundle, checkpoints, cosignatures, evidence, export, keys
from audit.commands import witness, witness_state
from audit.commands.witness_server import WitnessServer
from audit.commands.witness_state import Alarm, State
from audit.models import CosignedCheckpoint, Witness
from audit.proof import notes
from audit.proof.content_reader import VerificationError
from audit.proof.cosignatures import Cosigner, WitnessKey
from audit.proof.notes import Checkpoint, Signer
from tests.audit.evidence import Forgery, agents_copy, attested, key
from tests.audit.test_witness import look, server, state  # noqa: F401 - fixtures
from tests.oversight.support import reader_token, words
from tests.support.console import work
from tests.support.witness import ED25519, ML_DSA_44, StandInWitness


@pytest.fixture(autouse=True)
def _no_witnesses_afterwards():
    yield
    witnesses.path().unlink(missing_ok=True)


def configure(*entries):
    listed = [{"key": str(witness_key), "url": url} for witness_key, url in entries]
    witnesses.path().write_text(json.dumps({"witnesses": listed, "every": "1s"}))


def cosign_now():
    evidence.current_checkpoint()
    for each in witnesses.states():
        witnesses.ask(each.label)
    return [each.problem for each in witnesses.states()]


@pytest.fixture
def stand_in(console, request):
    with StandInWitness(key(), algorithm=getattr(request, "param", ED25519)).serving() as serving:
        configure((serving.key, serving.url))
        yield serving


@pytest.fixture
def verify(tmp_path, capsys):
    def verify(evidence, *witness_keys):
        file = tmp_path / "evidence"
        file.write_bytes(json.dumps(evidence).encode() if isinstance(evidence, dict) else b"".join(evidence))
        status = command.main([str(file), "--key", str(key()), *(f"--witness={each}" for each in witness_keys)])
        return status, capsys.readouterr().out

    return verify


@pytest.mark.parametrize("stand_in", [ED25519, ML_DSA_44], indirect=True, ids=["Ed25519", "ML-DSA-44"])
def test_cosignatures_bound_the_time_of_a_proposal(console, agent, reviewer, bank, stand_in, verify, later):
    assert cosign_now() == [""]
    before = stand_in.size
    reviewer.approve(proposal := agent.propose())
    cosign_now()
    work(bank)
    status, said = verify(bundle.build(proposal["id"]), stand_in.key)
    assert (status, "no cosignature by the witness" in said) == (1, True)

    cosign_now()
    after = stand_in.size
    later(minutes=3)
    agent.propose()
    cosign_now()
    full = console.compliance.get(f"/proposals/{proposal['id']}/evidence").json()
    for copy, expected in ((full, 0), (agents_copy(agent, proposal), 3)):
        status, said = verify(copy, stand_in.key)
        assert status == expected, said
        assert re.findall(r"first (\d+) entries at \S+ (None|All)", said) == [
            (f"{before}", "None"),
            (f"{after}", "All"),
        ]
    assert "check one with --witness" in verify(copy)[1]
    assert verify(copy, stand_in.key, StandInWitness(key()).key)[0] == 1
    status, said = verify(export.lines(), stand_in.key)
    assert (status, "which witness.example.org has not cosigned" in said) == (0, True)
    assert f"Cosigned {stand_in.size} entries" in words(console.compliance.page("/timeline/health"))


def test_without_witnesses_evidence_is_as_before_and_a_demand_fails(agent, verify):
    plain = bundle.build(agent.propose()["id"])
    assert (plain["format"], "witnessed" in plain) == ("countersign/bundle/v1", False)
    assert verify(plain, StandInWitness(key()).key)[0] == verify(export.lines(), StandInWitness(key()).key)[0] == 1


def test_the_holder_of_the_logs_key_cannot_reuse_a_cosignature(agent, stand_in):
    proposal = agent.propose()
    cosign_now()
    good, demanded = bundle.build(proposal["id"]), [WitnessKey.parse(stand_in.key)]
    [item] = good["witnessed"]
    text = notes.split(item["checkpoint"])[0]
    other_history = Forgery(proposal).signed()
    line = item["checkpoint"].splitlines(keepends=True)[-1]

    def with_note(evidence, note):
        return attested(evidence | {"witnessed": [{"checkpoint": note, "proof": []}]})

    assert verifier.verify_bundle(with_note(good, f"{text}\n{stand_in.cosign(text)}"), key(), witnesses=demanded)
    for forged, cause in (
        (other_history, "has forked"),
        (with_note(other_history, other_history["checkpoint"] + line), "does not match the checkpoint"),
        (with_note(good, f"{text}\n{stand_in.cosign(text, int(time.time()) - 600)}"), "had seen it by"),
        (with_note(good, f"{text}\n{stand_in.cosign(text, 0)}"), "has no time"),
        (with_note(good, f"{text}\n{stand_in.cosign(text, 2**63 - 1)}"), "does not match"),
        (attested(good | {"format": "countersign/bundle/v1"}), "does not know: witnessed"),
    ):
        with pytest.raises(VerificationError, match=cause):
            verifier.verify_bundle(forged, key(), witnesses=demanded)


def test_a_lost_answer_or_a_lost_table_is_caught_up(agent, stand_in):
    cosign_now()
    for stale in (0, 3, 10**6):
        agent.propose()
        Witness.objects.update(size=stale)
        assert cosign_now() == [""]
        assert stand_in.size == evidence.current_checkpoint()[1].size


def test_a_witness_that_fails_holds_up_nothing_and_is_reported(console, agent, reviewer, bank, stand_in, later):
    with StandInWitness(key(), "down.example.org").serving() as down:
        pass
    configure((down.key, down.url), (stand_in.key, stand_in.url))
    assert cosign_now() == ["No connection to the service could be opened.", ""]
    reviewer.approve(proposal := agent.propose())
    work(bank)
    assert agents_copy(agent, proposal)["witnessed"]
    assert agent.status(proposal) == "succeeded"
    assert "The last attempt failed. No connection" in words(console.compliance.page("/timeline/health"))
    later(seconds=2)
    assert [label.partition("+")[0] for label in witnesses.due()] == ["witness.example.org"]
    cosign_now()
    later(seconds=61)
    assert [label.partition("+")[0] for label in witnesses.due()] == ["down.example.org"]

    stored = CosignedCheckpoint.objects.count()
    for answer, problem in (
        ((404, ""), "does not know this log"),
        ((422, ""), "another history"),
        ((409, "99999\n"), "more than the log has"),
        ((200, "<html>"), "not valid"),
        ((200, stand_in.cosign(f"other\n1\n{'A' * 43}=\n")), "does not match"),
        ((200, down.cosign(notes.split(checkpoints.newest())[0])), "no cosignature by the key"),
    ):
        stand_in.answer = answer
        assert problem in cosign_now()[1]
    assert CosignedCheckpoint.objects.count() == stored


def test_a_mistake_in_the_file_is_named(console):
    good = StandInWitness(key()).key
    for entry, cause in (
        ((good[:-8], "https://example.org"), "neither Ed25519"),
        ((good, "http://example.org"), "Use https"),
    ):
        configure(entry)
        assert (cause in words(console.compliance.page("/timeline/health")), witnesses.due()) == (True, [])


def test_a_key_that_was_published_as_a_plain_note_key_is_understood():
    plain, cosigner = Signer("w.example", bytes(32)).verifier_key, Cosigner("w.example", bytes(32))
    assert WitnessKey.parse(str(plain)) == cosigner.witness_key


@pytest.fixture
def listening(console, tmp_path):
    """Our own witness, and what its loop ended with."""
    cosigner, kept = Cosigner("own.example.org", bytes(32)), State(tmp_path / "own", key())
    with WitnessServer(("127.0.0.1", 0), kept, cosigner, lambda _: None) as own, ThreadPoolExecutor(1) as thread:
        own.ended = thread.submit(own.serve_forever, 0.01)
        own.url, own.key = f"http://127.0.0.1:{own.server_port}", cosigner.witness_key
        yield own
        own.shutdown()


def add_checkpoint(own, old, note, proof=()):
    lines = "".join(f"{b64encode(node).decode()}\n" for node in proof)
    return urllib3.request("POST", f"{own.url}/add-checkpoint", body=f"old {old}\n{lines}\n{note}".encode())


def test_our_witness_answers_as_the_specification_says(agent, listening, tmp_path):
    first_note, first = evidence.current_checkpoint()
    agent.propose()
    note, second = evidence.current_checkpoint()
    proof = cosignatures.consistency_proof(first.size, second.size)
    assert add_checkpoint(listening, 0, first_note, proof).status == 422

    dash, name, encoded = add_checkpoint(listening, 0, first_note).data.decode().split(" ")
    raw, public = b64decode(encoded), b64decode(str(listening.key).split("+", 2)[2])
    assert (dash, public[0], raw[:4]) == ("—", 4, hashlib.sha256(f"{name}\n".encode() + public).digest()[:4])
    message = f"cosignature/v1\ntime {int.from_bytes(raw[4:12])}\n{first}"
    Ed25519PublicKey.from_public_bytes(public[1:]).verify(raw[12:], message.encode())

    stale = add_checkpoint(listening, 0, note)
    assert (stale.status, stale.data, stale.headers["Content-Type"]) == (409, b"%d\n" % first.size, "text/x.tlog.size")
    for old, sent, path, status in (
        (first.size, Signer("other", bytes(32)).sign(f"other\n1\n{'A' * 43}=\n"), (), 404),
        (first.size, Signer(key().name, bytes(32)).sign(str(second)), proof, 403),
        (second.size + 1, note, (), 400),
        (f"0{first.size}", note, proof, 400),
        (first.size, "nonsense", (), 400),
        (first.size, note, [bytes(32)] * 64, 400),
        (first.size, note, proof[1:], 422),
    ):
        assert add_checkpoint(listening, old, sent, path).status == status
    with ThreadPoolExecutor(4) as pool:
        racing = pool.map(lambda _: add_checkpoint(listening, first.size, note, proof).status, range(4))
        assert sorted(racing) == [200, 409, 409, 409]
    assert (tmp_path / "own").read_text() == note

    fork = keys.log_signer().sign(str(Checkpoint(second.origin, second.size, bytes(32))))
    assert add_checkpoint(listening, second.size, fork).status == 422
    assert isinstance(listening.ended.exception(10), Alarm)


def test_the_console_and_our_witness_work_together(agent, listening, verify):
    configure((listening.key, listening.url))
    cosign_now()
    proposal = agent.propose()
    assert cosign_now() == [""]
    assert verify(bundle.build(proposal["id"]), listening.key)[0] == 0


def test_a_witness_that_fetches_sends_its_cosignature(console, agent, look, tmp_path, monkeypatch, capsys, verify):  # noqa: F811
    monkeypatch.setenv(witness.TOKEN_VARIABLE, reader_token(console, "witness"))
    options = ("--once", "--signing-key", str(file := tmp_path / "signing"))
    assert look(*options, "--name", "branch.example.org") == 0
    printed = re.search(r"key is (\S+)", capsys.readouterr().out)[1]
    assert (file.stat().st_mode & 0o077, CosignedCheckpoint.objects.count()) == (0, 0)
    witnesses.path().write_text(f"witnesses:\n  - key: {printed}\n")
    assert witnesses.states()
    proposal = agent.propose()
    assert look(*options) == look(*options) == 0
    assert (witnesses.due(), CosignedCheckpoint.objects.count()) == ([], 1)
    assert verify(bundle.build(proposal["id"]), printed)[0] == 0
    with witness_state.cosigner(file, None), pytest.raises(SystemExit):
        look(*options)
    assert "another witness is running" in capsys.readouterr().err
