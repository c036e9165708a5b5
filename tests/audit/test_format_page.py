"""docs/formats.md and its vectors say what the code does."""

import json
import re

from approvals.verifier import command
from audit.proof import kinds, targets
from tests.audit import format_tables

VECTORS = format_tables.PAGE.with_name("vectors")
REMAKE = "pytest tests/audit/make_vectors.py"


def listed(folder=VECTORS):
    return json.loads((folder / "index.json").read_bytes())


def run(folder, case):
    options = [f"--{name}={folder / case[name]}" for name in ("since", "witness") if name in case]
    return command.main([str(folder / case["file"]), f"--key={folder / 'key.txt'}", *options])


def test_the_tables_are_those_of_the_code():
    page = format_tables.PAGE.read_text("utf-8")
    is_current = page == format_tables.with_tables(page)
    assert is_current, f"docs/formats.md is out of date. Run: {format_tables.COMMAND}"


def test_a_new_kind_makes_the_page_out_of_date(monkeypatch):
    before = format_tables.with_tables(format_tables.PAGE.read_text("utf-8"))
    monkeypatch.setitem(kinds.KINDS, "a.new", kinds.Kind("a.new", "", frozenset({"b"}), "persona", None, False))
    [added] = set(format_tables.with_tables(before).splitlines()) - set(before.splitlines())
    assert added.startswith("| `a.new` | persona | `b` | private |")


def test_each_vector_gets_the_verdict_that_the_index_gives(capsys):
    for case in listed():
        status, said = run(VECTORS, case), capsys.readouterr().out
        assert status == (0 if case["verifies"] else 1), (case, said)
        assert case["verifies"] or re.search(case["error"], said), (case, said)


def test_the_vectors_take_every_path_and_fail_at_every_step():
    good = "".join((VECTORS / case["file"]).read_text("utf-8") for case in listed() if case["verifies"])
    moves = {name for name, kind in kinds.KINDS.items() if kind.status} | targets.FURTHER_ATTEMPTS
    assert moves - set(re.findall(r'kind\\":\\"([\w.]+)', good)) == set(), f"Add a path to {REMAKE}, and run it"
    steps = re.findall(r"(?m)^### (\d+)\. ", format_tables.PAGE.read_text("utf-8"))
    assert {case["step"] for case in listed() if not case["verifies"]} == set(map(int, steps))
