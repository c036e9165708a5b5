import json

import pytest

from approvals import verifier
from approvals.execution import restore
from approvals.oversight import health
from audit import checkpoints, export
from audit.proof import canonical, checkers, reports
from audit.proof.content_reader import VerificationError
from audit.proof.notes import Checkpoint
from tests.audit.evidence import agents_copy, attested_lines, findings, key
from tests.execution.test_restore import backup  # noqa: F401
from tests.oversight.support import found
from tests.support.console import intruder, work


@pytest.fixture
def lines(agent, reviewer, bank, monkeypatch):
    monkeypatch.setattr(export, "_BATCH_SIZE", 2)  # so that a statement's entries fall into two batches
    reviewer.decide("approve", agent.propose(), agent.propose(), agent.propose(), comment="Fine.")
    work(bank)
    return list(export.lines())


def fails(lines, words=None, since=None):
    with pytest.raises(VerificationError, match=words):
        verifier.verify_export(lines, key(), since)


def test_an_export_holds_however_its_lines_end(lines):
    proven = verifier.verify_export([line.replace(b"\n", b"\r\n") for line in [*lines, b"\n"]], key())
    assert (proven.checkpoint.size, proven.log.proposals, proven.log.signers.verified) == (len(lines) - 2, 3, 1)
    assert not proven.log.histories
    assert sum(b"clientDataJSON" in line for line in lines) == 1


def test_removing_repeating_reordering_or_cutting_any_line_fails_it(lines):
    for at, line in enumerate(lines):
        fails(lines[:at] + lines[at + 1 :])
        fails([*lines[: at + 1], *lines[at:]])
        fails(lines[:at])
        fails([*lines[:at], line[: len(line) // 2]])
        if at:
            fails([*lines[: at - 1], line, lines[at - 1], *lines[at + 1 :]])


def test_the_inner_checks_hold_for_an_export_that_was_attested_again(lines):
    head, *entries, _ = lines
    first, second = (json.loads(line) for line in entries[-2:])

    def ending(*items):
        return attested_lines([head, *entries[:-2], *(json.dumps(item).encode() + b"\n" for item in items)])

    assert verifier.verify_export(ending(first, second), key())
    fails(ending(first), "cut short: it has")
    fails(ending(second, first), "not where it belongs")
    fails(ending(second | {"index": first["index"]}, first | {"index": second["index"]}), "not those that the check")
    fails(ending(first, second | {"contents": {}, "erased": list(second["contents"])}), "no erasure is on the record")
    fails(ending(first, second | {"contents": second["contents"] | {canonical.digest(b"1"): "1"}}), "no entry names")
    fails([*ending(first, second)[:-1], lines[-1]], "not the export that the console signed")


@pytest.mark.parametrize("at_once", [1, 200])
def test_a_bad_signature_is_the_first_flaw_whichever_process_finds_it(agent, reviewer, monkeypatch, at_once):
    for _ in range(7):
        reviewer.approve(agent.propose())
    monkeypatch.setattr(checkers, "BATCH_SIZE", at_once)
    monkeypatch.setattr(checkers, "_PROCESSES", 1)
    items = [json.loads(line) for line in export.lines()]
    first = next(item for item in items if "review.approved" in item.get("entry", ""))
    entry = json.loads(first["entry"])
    body = json.loads(first["contents"][entry["body"]])
    signature = json.loads(first["contents"][body["signature"]])
    signature["credential"]["response"]["signature"] = canonical.b64url(bytes(70))
    body["signature"] = canonical.digest(canonical.dumps(signature))
    entry["body"] = canonical.digest(canonical.dumps(body))
    contents = {canonical.digest(raw): raw.decode() for raw in map(canonical.dumps, (body, signature))}
    first |= {"entry": canonical.dumps(entry).decode(), "contents": contents}
    items.remove(next(item for item in items if "proposal.authorized" in item.get("entry", "")))
    fails([json.dumps(item).encode() for item in items], f"^Entry {first['index']}: The signature by .* does not")


def test_entries_that_a_restore_lost_are_owned_up_to(console, agent, reviewer, bank, backup):  # noqa: F811
    proposal = agent.propose()
    checkpoints.advance()
    go_back = backup()
    reviewer.approve(proposal)
    signed = Checkpoint.open(checkpoints.advance(), key())
    go_back()
    restore.freeze_if_restored()
    restore.look_up_open_proposals({"bank": bank})
    reviewer.approve(agent.read(proposal))

    assert "here only as their hashes: 2." in " ".join(reports.of_export(health.verify()).lines())
    assert verifier.verify_export(export.lines(), key(), signed)
    assert "may have lost entries" in findings(agents_copy(agent, proposal))
    assert console.compliance.page(f"/proposals/{proposal['id']}/case").count("gives the same assessment") == 2
    assert found(console.compliance, status="authorized") == [proposal["id"]]


def test_an_entry_that_no_restore_lost_cannot_be_left_out(console):
    checkpoints.advance()
    with intruder("audit_entry") as cursor:
        cursor.execute("DELETE FROM audit_entry WHERE kind = 'person.signed_in'")
    fails(export.lines(), "no restore on the record")


def test_an_older_export_cannot_pass_for_the_whole_log(lines, agent):
    earlier = Checkpoint.open(checkpoints.advance(), key())
    agent.propose()
    newer = list(export.lines())
    assert verifier.verify_export(newer, key(), earlier)
    fails(newer, "forked", Checkpoint(earlier.origin, earlier.size, bytes(32)))
    fails(lines, "rolled back", Checkpoint.open(checkpoints.advance(), key()))
