"""`countersign verify` on files that release 0.1 wrote."""

import hashlib
import json
from pathlib import Path

import pytest

from approvals.verifier import command as verify

VECTORS = Path(__file__).parents[2] / "docs/vectors/release-0.1"
KEY = str(VECTORS / "key.txt")


def run(file, *more):
    return verify.main([str(file), "--key", KEY, *more])


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("good-full.json", 0, "Withheld: nothing."),
        ("good-agent.json", 0, "Withheld: 1 assessment with its facts"),
        ("good-erased.json", 0, "Erased, on the record: 1 assessment"),
        ("good-export.jsonl", 0, "Signatures: 2."),
        ("bad-amount.json", 1, "The document was altered"),
        ("bad-outcome-left-out.json", 1, "not the bundle that the console signed"),
        ("bad-quorum.json", 1, "The quorum was not met"),
        ("bad-revoked-key.json", 1, "did not belong to"),
        ("bad-unverified-user.json", 1, "does not verify"),
    ],
)
def test_the_vectors(name, status, words, capsys):
    assert run(VECTORS / name) == status
    assert words in capsys.readouterr().out


@pytest.mark.parametrize("name", ["good-full.json", "good-export.jsonl"])
def test_a_file_and_a_checkpoint_survive_a_windows_editor(name, tmp_path, capsys):
    for each in (name, "earlier-checkpoint.txt"):
        (tmp_path / each).write_bytes(b"\xef\xbb\xbf" + (VECTORS / each).read_bytes().replace(b"\n", b"\r\n"))
    assert run(tmp_path / name, "--since", str(tmp_path / "earlier-checkpoint.txt")) == 0
    assert "extends the earlier checkpoint" in capsys.readouterr().out


@pytest.mark.parametrize("raw", [b"", b"[]", b"\xff", b"[" * 9999, b'{"format": "countersign/export/v1"}\n', b"a,b\n"])
def test_what_is_not_evidence_is_not_verified(raw, tmp_path):
    (tmp_path / "file").write_bytes(raw)
    assert run(tmp_path / "file") == 1


@pytest.mark.parametrize("more", [["--key", "x"], ["--since", "x"], ["--since", KEY]])
def test_a_wrong_argument_is_told_apart_from_wrong_evidence(more):
    with pytest.raises(SystemExit, match="2"):
        run(VECTORS / "good-full.json", *more)


def test_the_attestations_are_over_what_the_manual_says():
    bundle = json.loads((VECTORS / "good-full.json").read_bytes())
    note = bundle.pop("attestation")
    raw = json.dumps(bundle, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    assert note.startswith(f"countersign/bundle/v1\nsha256:{hashlib.sha256(raw).hexdigest()}\n\n")
    *lines, last = (VECTORS / "good-export.jsonl").read_bytes().splitlines()
    digest = hashlib.sha256(b"".join(line + b"\n" for line in lines)).hexdigest()
    assert json.loads(last)["attestation"].startswith(f"countersign/export/v1\nsha256:{digest}\n\n")
