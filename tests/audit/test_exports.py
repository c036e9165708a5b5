import json

import pytest

from audit import checkpoints, export
from audit.proof import canonical, exports
from audit.proof.notes import Checkpoint
from audit.proof.pieces import Flaw
from tests.audit.evidence import attested_lines, key
from tests.support.console import work


@pytest.fixture
def lines(agent, reviewer, bank, monkeypatch):
    monkeypatch.setattr(export, "_AT_ONCE", 2)  # so that a statement's entries fall into two batches
    reviewer.decide("approve", agent.propose(), agent.propose(), agent.propose(), comment="Fine.")
    work(bank)
    return list(export.lines())


def fails(lines, words=None, since=None):
    with pytest.raises(Flaw, match=words):
        exports.verify(lines, key(), since)


def test_an_export_holds_however_its_lines_end(lines):
    proven = exports.verify([line.replace(b"\n", b"\r\n") for line in [*lines, b"\n"]], key())
    assert (proven.checkpoint.size, proven.record.proposals, proven.record.signers.verified) == (len(lines) - 2, 3, 1)
    assert not proven.record.courses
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

    assert exports.verify(ending(first, second), key())
    fails(ending(first), "cut short: it has")
    fails(ending(second, first), "not where it belongs")
    fails(ending(second | {"index": first["index"]}, first | {"index": second["index"]}), "not those that the check")
    fails(ending(first, second | {"contents": {}, "erased": list(second["contents"])}), "no erasure is on the record")
    fails(ending(first, second | {"contents": second["contents"] | {canonical.digest(b"1"): "1"}}), "no entry names")
    fails([*ending(first, second)[:-1], lines[-1]], "not the export that the console signed")


def test_an_older_export_cannot_pass_for_the_whole_log(lines, agent):
    earlier = Checkpoint.open(checkpoints.advance(), key())
    agent.propose()
    newer = list(export.lines())
    assert exports.verify(newer, key(), earlier)
    fails(newer, "forked", Checkpoint(earlier.origin, earlier.size, bytes(32)))
    fails(lines, "rolled back", Checkpoint.open(checkpoints.advance(), key()))
