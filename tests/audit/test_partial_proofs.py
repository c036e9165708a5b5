"""A forger who holds the log's key can leave out what would give them away. That must not pass for a proof."""

import json

import pytest

from approvals.verifier import command
from audit import bundle, export
from tests.audit.evidence import Forgery, agents_copy, key
from tests.audit.test_forgeries import SUBMITTED
from tests.audit.test_replay import ADOPTED, paid, without_signers  # noqa: F401


@pytest.fixture
def verify(tmp_path, capsys):
    def run(evidence, *options):
        (file := tmp_path / "file").write_bytes(evidence if type(evidence) is bytes else json.dumps(evidence).encode())
        capsys.readouterr()
        return command.main([str(file), f"--key={key()}", *options]), capsys.readouterr().out

    return run


def without_the_adoption(proposal):
    (f := Forgery(proposal)).remove(ADOPTED)
    return f.signed()


def with_no_signers_and_no_assessment(proposal):
    without_signers(f := Forgery(proposal))
    f.leave_out(f.body(SUBMITTED)["assessment"], "withheld")
    return f.signed()


def with_a_piece_withheld(proposal):
    f = Forgery(proposal)
    f.leave_out(f.find("execution.succeeded")["body"], "withheld")
    return f.signed()


def test_only_a_whole_file_is_a_full_proof(agent, paid, verify):  # noqa: F811
    for whole in (bundle.build(paid["id"]), b"".join(export.lines())):
        status, said = verify(whole, "--full")
        assert (status, said.splitlines()[0], "Not proved" in said) == (0, "VERIFIED", False)
    forgeries = [forge(paid) for forge in (without_the_adoption, with_no_signers_and_no_assessment)]
    for evidence in (*forgeries, agents_copy(agent, paid), with_a_piece_withheld(paid)):
        status, said = verify(evidence, "--full")
        lines = said.splitlines()
        assert (status, lines[0].partition(".")[0], lines[1]) == (3, "VERIFIED ONLY IN PART", "Not proved:")
        assert "NOT A FULL PROOF" in lines[-1]
        assert verify(evidence) == (0, said)
    for evidence in forgeries:
        said = verify(evidence)[1]
        assert "This file does not prove its quorum" in said
        assert not [claim for claim in ("The quorum (", "signature was required", "demands no more") if claim in said]


def test_an_erased_proposal_is_a_partial_proof_in_the_case_file_and_the_export(console, agent, reviewer, verify):
    reviewer.decide("reject", proposal := agent.propose())
    assert "not a full proof" not in console.compliance.page(f"/proposals/{proposal['id']}/case")
    console.countersign(console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Asked to"))
    assert "not a full proof" in console.compliance.page(f"/proposals/{proposal['id']}/case")
    assert verify(b"".join(export.lines()), "--full")[0] == 3
