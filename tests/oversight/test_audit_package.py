import csv
import hashlib
import io
import json
import re
import subprocess
import sys
import zipfile
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.identity import people
from approvals.oversight import exports
from approvals.oversight.audit_package import check, contents, jobs
from approvals.oversight.models import AuditPackage, AuditPackagePart
from approvals.verifier import command
from tests.oversight.support import words
from tests.permissions.support import approve_and_allow_similar, write
from tests.support.clients import STRANGER, ok, transfer
from tests.support.console import DEMO_POLICY, work

SEED = "Müller's <seed> 7"


def ask(console, **fields):
    today = timezone.now().date()
    given = {"first": today, "last": today, "seed": SEED, "sample_size": 3, "with_log": "on"} | fields
    return console.compliance.submit("/timeline/audit/new", **{name: str(value) for name, value in given.items()})


def link(console):
    return re.search(r'href="([^"]+/download)"', console.compliance.page("/timeline/audit"))[1]


def table(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def test_a_package_holds_the_period_and_verifies_offline(console, agent, reviewer, bank, later, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "BATCH_SIZE", 2)
    monkeypatch.setattr(jobs, "_PART_BYTES", 10_000)
    agent.propose(transfer("1"))  # before the period
    later(days=2)
    for person in (reviewer, console.compliance, console.admin, console.other_admin):
        ok(person.sign_in())
    population = [agent.propose(transfer(10 + number)) for number in range(5)]
    population.append(warned := agent.propose(transfer("99", payee=STRANGER)))
    reviewer.approve(population[0], population[1])
    reviewer.approve(warned)
    population.append(call := agent.propose(write()))
    population.append(permission := approve_and_allow_similar(reviewer, call))
    work(bank)
    agent.send(transfer(approved=True))
    console.change(people.set_roles, console.third.id, [])
    change = console.countersign(console.admin.ask("adopt_policy", source=DEMO_POLICY + "# Reviewed\n"))
    later(seconds=1)

    ask(console)
    assert "Waiting for the worker" in console.compliance.page("/timeline/audit")
    jobs.make_due()
    raw = console.compliance.get(link(console)).content
    assert console.last_event().body["filters"] == {"sha256": hashlib.sha256(raw).hexdigest()}
    zipfile.ZipFile(io.BytesIO(raw)).extractall(tmp_path)

    ids = [each["id"] for each in population]
    assert [row["id"] for row in table(tmp_path / "population.csv")] == ids[::-1]
    drawn = sorted(ids, key=lambda id: hashlib.sha256(f"{SEED}:{id}".encode()).digest())[:3]
    assert [row["id"] for row in table(tmp_path / "sample.csv")] == drawn
    evidence = [*tmp_path.glob("*/*.bundle.json"), tmp_path / "log.jsonl"]
    assert {path.name.partition(".")[0] for path in evidence} == {*drawn, change.id, "log"}
    for path in evidence:
        assert command.main([str(path), "--full", "--key", str(tmp_path / "key.txt")]) == 0

    assert {row["name"] for row in table(tmp_path / "authority/roles.csv") if row["until"]} == {"Reviewer 3"}
    assert [row["could_not_approve"] for row in table(tmp_path / "authority/agents.csv")] == ["Administrator 1"]
    assert "Reviewer 2" in {row["name"] for row in table(tmp_path / "authority/approvers.csv")}
    [granted] = table(tmp_path / "authority/permissions.csv")
    assert (granted["id"], granted["approved_by"]) == (permission["id"], "Reviewer 1")
    assert len(table(tmp_path / "policy/versions.csv")) == 2
    assert "+# Reviewed" in next(tmp_path.glob("policy/*.diff")).read_text()
    assert {"policy.adopted", "role.revoked"} <= {row["kind"] for row in table(tmp_path / "settings.csv")}
    assert [row["kind"] for row in table(tmp_path / "exceptions/events.csv")] == ["refusal.authority_claim"]
    exceptions = {(row["exception"], row["id"]) for row in table(tmp_path / "exceptions/proposals.csv")}
    assert ("Authorized with a warning", warned["id"]) in exceptions
    assert "<seed>" not in (readme := (tmp_path / "README.html").read_text())
    assert SEED in words(readme)

    checked = subprocess.run([sys.executable, "-I", "-S", tmp_path / "check.py"], capture_output=True, check=True)
    assert checked.stdout.count(b"OK: ") == 5
    case = tmp_path / "cases" / f"{drawn[0]}.bundle.json"
    sound = json.loads(case.read_bytes())
    *others, last = sound["entries"]
    for entries in (
        [each for each in sound["entries"] if "proposal.submitted" not in each["entry"]],
        [*others, last | {"entry": others[0]["entry"]}],
        [*others, last, last | {"index": 10**6}],
    ):
        case.write_text(json.dumps(sound | {"entries": entries}))
        assert not check.agree_with_log([case], tmp_path / "log.jsonl")
    lines = (tmp_path / "population.csv").read_bytes().splitlines(keepends=True)
    (tmp_path / "population.csv").write_bytes(b"".join(line for line in lines if drawn[0].encode() not in line))
    assert [holds for holds, _ in check.checks(tmp_path)] == [False] * 5


def test_progress_is_shown_and_a_dead_workers_package_is_begun_again(console, agent, later, monkeypatch):
    agent.propose()
    ask(console, with_log="")

    def die(package, file, report):
        report("The population", 1200, 5000)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(contents, "write", die)
        with pytest.raises(SystemExit):
            jobs.make_due()
    assert "The population: 1,200 of 5,000" in console.compliance.page("/timeline/audit")
    assert not jobs.any_due()
    later(minutes=11)
    jobs.make_due()
    names = zipfile.ZipFile(io.BytesIO(console.compliance.get(link(console)).content)).namelist()
    assert ("population.csv" in names, "log.jsonl" in names) == (True, False)
    later(days=8)
    jobs.remove_expired()
    assert not AuditPackagePart.objects.exists()


@pytest.mark.parametrize("while_it_is_made", [False, True])
def test_an_erasure_discards_a_package(console, agent, reviewer, monkeypatch, while_it_is_made):
    reviewer.decide("reject", proposal := agent.propose())
    ask(console, with_log="")
    store = jobs._store

    def erase():
        asked = console.compliance.ask("erase_proposal", proposal=proposal["id"], reason="Asked to")
        assert console.countersign(asked).status == "succeeded"

    if while_it_is_made:
        monkeypatch.setattr(jobs, "_store", lambda *arguments: (store(*arguments), erase())[0])
    jobs.make_due()
    if not while_it_is_made:
        erase()
    assert "was erased, so it was discarded" in console.compliance.page("/timeline/audit")
    assert not AuditPackagePart.objects.exists()
    assert console.compliance.get(f"/timeline/audit/{AuditPackage.objects.get().id}/download").status_code == 404


def test_requests_that_are_refused(console, monkeypatch):
    day = timedelta(days=1)
    today = timezone.now().date()
    for wrong in (
        {"seed": " "},
        {"sample_size": 0},
        {"last": today - day},
        {"first": today + day, "last": today + day},
    ):
        assert ask(console, **wrong).status_code == 422, wrong
    monkeypatch.setattr(jobs, "MAX_KEPT", 1)
    assert [ask(console).status_code for _ in "12"] == [200, 409]
    console.compliance.submit(f"/timeline/audit/{AuditPackage.objects.get().id}/remove")
    assert ask(console).status_code == 200
