import csv
import io
import json
import tracemalloc

from approvals import verifier
from approvals.identity import directory
from approvals.oversight import exports, proposal_rows, search
from approvals.oversight.models import Reader
from audit import checkpoints, export, keys, tree
from audit.models import Entry
from tests.oversight.support import reader_token
from tests.support.clients import SUPPLIES, ok, refused, tool_call, transfer
from tests.support.console import client


def test_a_csv_is_whole_safe_in_a_spreadsheet_and_logged(console, agent, reviewer, monkeypatch):
    monkeypatch.setattr(exports, "BATCH_SIZE", 2)
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "x;=1", "\uff1d1"]
    for number, formula in enumerate(formulas):
        last = agent.propose(transfer(1250 + number, payee=SUPPLIES | {"name": "Müller"}, reference=formula))
    reviewer.approve(last)
    agent.propose(tool_call(profile={"model": "\t=1\r\n"}))

    response = console.compliance.get("/timeline/export/proposals.csv?payee=muller")
    assert response.content.startswith(b"\xef\xbb\xbfid,")
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))[::-1]
    assert [row["reference"] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "x;'=1", "'\uff1d1"]
    assert (rows[0]["payee"], rows[0]["amount"]) == ("Müller", "1250.00")
    assert json.loads(rows[-1]["signatures"])[0].items() >= {"name": "Reviewer 1", "meaning": "approve"}.items()
    event = console.last_event()
    assert (event.actor, event.body["filters"]) == (console.compliance.id, {"payee": "muller"})
    assert '"\\t=1\\r\\n"' in console.compliance.get("/timeline/export/proposals.csv?action=tool.call").text


def test_json_lines_hold_every_entry_as_it_is(console, agent, monkeypatch):
    monkeypatch.setattr(exports, "BATCH_SIZE", 7)
    agent.propose()
    rows = [json.loads(line) for line in console.compliance.get("/timeline/export/entries.jsonl").text.splitlines()]
    assert len(rows) == Entry.objects.count()
    assert [row["sentence"] for row in rows[:2]] == [
        "Compliance officer exported entries as JSONL",
        "payables-agent proposed €1,250.00 to Example Supplies GmbH",
    ]


def test_every_export_is_logged_and_head_exports_nothing(console, agent):
    paths = ["/timeline/export/log.jsonl", "/timeline/export/entries.csv"]
    paths.append(f"/proposals/{agent.propose()['id']}/evidence")
    for count, path in enumerate(paths):
        assert console.compliance.http.head(path).is_success
        assert console.kinds().count("record.exported") == count
        assert console.compliance.get(path).is_success


def test_a_siem_follows_the_log_by_cursor_and_can_do_nothing_else(console, agent):
    siem = client()
    siem.headers["Authorization"] = f"Bearer {reader_token(console, 'feed')}"
    seen, page = [], {"cursor": 0}
    for _ in range(12):
        checkpoints.advance()
        page = ok(siem.get("/log/entries", params={"cursor": page["cursor"], "limit": 7}))
        seen += [entry["index"] for entry in page["entries"]]
        agent.propose()
    assert (seen, page["more"]) == (list(range(tree.size())), False)
    assert console.kinds().count("record.exported") == 1

    for query in ("cursor=-1", "cursor=99999", "limit=0", "limit=1001"):
        refused(siem.get(f"/log/entries?{query}"), 422, "invalid")
    refused(siem.post("/log/witnessed", content=checkpoints.newest()), 403, "wrong_scope")
    refused(siem.get(f"/api/v1/proposals/{agent.propose()['id']}"), 401, "unknown_token")
    refused(agent.http.get("/log/entries"), 401, "unknown_token")
    refused(console.compliance.get("/log/entries"), 401, "no_token")
    assert siem.get("/timeline").status_code == 302
    console.compliance.ask("revoke_reader", reader=Reader.objects.get().id)
    refused(siem.get("/log/entries"), 401, "unknown_token")


def test_large_proposals_are_exported_a_few_at_a_time(console, agent, monkeypatch):
    monkeypatch.setattr("audit.export._MAX_BATCH_BYTES", 150_000)
    for number in range(40):
        agent.propose(tool_call({"text": f"{number} " + "x" * 200_000}))
    checkpoints.advance()
    rows = proposal_rows.matching(search.Query(), directory.current())  # which has yet to index them
    for parts in (rows, export.lines()):
        tracemalloc.start()
        try:
            assert sum(1 for _ in parts)
            assert tracemalloc.get_traced_memory()[1] < 6_000_000  # less than the proposals themselves
        finally:
            tracemalloc.stop()
    assert verifier.verify_export(export.lines(), keys.log_signer().verifier_key)
