"""Writes docs/vectors anew, after a format has changed: pytest tests/audit/make_vectors.py"""

import json
from pathlib import Path

from audit import bundle, checkpoints, export
from countersign.testing.passkey import PRESENT
from tests.audit.evidence import Forgery, agents_copy, key
from tests.audit.test_forgeries import APPROVED, AUTHORIZED, lose, one_approval_fewer, sign_again
from tests.oversight.test_erasure import erase
from tests.support.clients import transfer
from tests.support.console import work

VECTORS = Path(__file__).parents[2] / "docs/vectors"


def test_make_vectors(console, agent, bank):
    def write(name, evidence):
        (VECTORS / f"{name}.json").write_text(json.dumps(evidence, indent=1, ensure_ascii=False) + "\n", "utf-8")

    VECTORS.mkdir(exist_ok=True)
    (VECTORS / "key.txt").write_text(f"{key()}\n", "utf-8")
    (VECTORS / "earlier-checkpoint.txt").write_text(checkpoints.advance(), "utf-8")
    proposal = agent.propose(transfer("20000.00", rationale="It is due.", profile={"model": "example-model"}))
    console.reviewer.decide("approve", proposal, comment="Checked against the order.")
    console.second.approve(proposal)
    work(bank)

    write("good-full", good := bundle.build(proposal["id"]))
    write("good-agent", agents_copy(agent, proposal))
    write("bad-amount", json.loads(json.dumps(good).replace("20000.00", "90000.00")))
    *entries, outcome = good["entries"]
    del good["contents"][json.loads(outcome["entry"])["body"]]
    write("bad-outcome-left-out", good | {"entries": entries})
    forgeries = {
        "bad-quorum": lambda f: f.edit(AUTHORIZED, signatures=one_approval_fewer(f)),
        "bad-revoked-key": lambda f: lose(f, "passkey.revoked", second, APPROVED, passkey=second.passkey.id),
        "bad-unverified-user": lambda f: sign_again(f, second, flaws={"flags": PRESENT}),
    }
    second = console.second
    for name, forge in forgeries.items():
        forge(forgery := Forgery(proposal))
        write(name, forgery.signed())
    (VECTORS / "good-export.jsonl").write_bytes(b"".join(export.lines()))
    erase(console, proposal)
    write("good-erased", bundle.build(proposal["id"]))
