"""Today's `countersign demo` upgrades the folder of the release at bcb45f9, and the console is then used.

The tests share that one console, and each changes proposals of its own.
"""

import difflib
import hashlib
import json
import re
import subprocess
from collections import Counter
from contextlib import ExitStack
from functools import cache

import httpx
import pytest
from django.conf import settings

from approvals.verifier import command as verify
from audit.proof.statuses import Status
from tests.support.clients import Agent, ok, refused, tool_call, transfer
from tests.support.demo import COMMAND, Demo, eventually, free_port
from tests.upgrade import old_console
from tests.upgrade.old_console import FIXTURE, MANIFEST, PROPOSALS, query

COUNT_SEALS = """
from django.apps import apps
sealed = [model for model in apps.get_models() if hasattr(model, "is_intact")]
rows = [row for model in sealed for row in model.objects.all()]
print(len(rows), sorted({row._meta.db_table for row in rows if not row.is_intact()}))
"""


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    old_console.unpack_demo(folder := tmp_path_factory.mktemp("old"))
    # This bank pays a repeated order again, so that any repeat shows in its ledger.
    with Demo(folder, "--no-deduplication", environment=old_console.clock()) as demo:
        demo.database = old_console.database_url(folder)
        demo.old_agent = Agent(demo.client(), MANIFEST["agent_token"])
        demo.old_person = cache(lambda handle: old_console.sign_in(demo.client(), handle))
        demo.first_replies = {name: demo.old_agent.read(proposal) for name, proposal in PROPOSALS.items()}
        yield demo


@pytest.fixture
def old(upgraded):
    yield upgraded
    assert query(upgraded.database, "SELECT subject, cause FROM audit_alarm") == []
    assert set(Counter(payment["key"] for payment in upgraded.payments()).values()) == {1}


def verifies(path, key):
    return verify.main([str(path), f"--key={key}"]) == 0


def test_the_demo_keeps_its_token_and_key(old):
    assert old.entrance["agent_token"] == MANIFEST["agent_token"]
    assert old.entrance["verifier_key"] == MANIFEST["verifier_key"]


def test_proposals_in_every_status_are_as_they_were(old):
    assert {proposal["reply"]["status"] for proposal in PROPOSALS.values()} == set(Status)
    kept = ("id", "status", "revision", "summary", "fingerprint", "assessment", "expires_at", "result")
    for name in PROPOSALS.keys() - {"scheduled"}:
        before, after = PROPOSALS[name]["reply"], old.first_replies[name]
        assert {key: after[key] for key in kept} == {key: before[key] for key in kept}, name


def test_every_seal_holds(old):
    done = old.run("shell", "--no-imports", "-c", COUNT_SEALS)
    assert done.returncode == 0, done.stderr
    count, broken = done.stdout.strip().split(" ", 1)
    assert (int(count) > 100, broken) == (True, "[]")


def test_the_schema_is_that_of_a_new_console(old, unfounded):
    def schema(url):
        libraries = ["--exclude-schema=pgmq", "--exclude-table=django_migrations*"]
        dump = subprocess.check_output(["pg_dump", "--schema-only", *libraries, url], text=True)
        return [line for line in dump.splitlines() if not line.startswith("\\")]  # psql's commands hold a random key

    differences = "\n".join(difflib.unified_diff(schema(old.database), schema(settings.DATABASE_URL), lineterm=""))
    assert not differences, differences


def test_old_idempotency_keys_give_the_old_proposals(old):
    for name, proposal in PROPOSALS.items():
        assert ok(old.old_agent.send(proposal["body"], name))["id"] == proposal["id"], name
    refused(old.old_agent.send(transfer("1.00"), "succeeded"), 422, "key_reused")


def test_what_was_due_is_paid_and_nothing_is_paid_again(old):
    assert old.old_agent.outcome(PROPOSALS["scheduled"])["status"] == "succeeded"
    assert old.payments()[-len(MANIFEST["payments"]) :] == MANIFEST["payments"]
    for name in ("sepa-paid", "sepa-sent", "unfunded", "rejected", "withdrawn", "expired", "denied"):
        assert old.payments(PROPOSALS[name]) == [], name


def test_an_old_passkey_signs_a_waiting_transfer(old):
    waiting = old.old_agent.read(PROPOSALS["waiting"])
    old.old_person("reviewer-1").approve(waiting)
    assert old.old_agent.outcome(waiting)["status"] == "succeeded"
    assert [payment["amount"] for payment in old.payments(waiting)] == ["41.00"]


def test_an_old_signature_and_a_new_one_make_a_quorum(old, tmp_path):
    payment, call = (old.old_agent.read(PROPOSALS[name]) for name in ("half-signed", "half-signed-call"))
    for proposal in (payment, call):
        old.old_person("reviewer-2").approve(proposal)

    assert old.old_agent.outcome(payment)["status"] == "succeeded"
    assert ok(old.old_agent.act(call, "claim"))["parameters"]["tool"] == "migrate"
    (bundle := tmp_path / "bundle.json").write_text(
        old.old_person("compliance").page(f"/proposals/{payment['id']}/evidence")
    )
    assert verifies(bundle, MANIFEST["verifier_key"])


def test_open_work_goes_on(old):
    agent = old.old_agent
    assert ok(agent.act(PROPOSALS["authorized"], "claim"))["parameters"]["arguments"] == {"service": "mail"}

    assert agent.act(PROPOSALS["executing"], "claim").status_code == 409
    assert ok(agent.act(PROPOSALS["executing"], "claim", key="claim"))["next"] == "report"
    assert ok(agent.act(PROPOSALS["executing"], "outcome", {"status": "succeeded"}))["status"] == "succeeded"

    assert agent.revise(PROPOSALS["changes_requested"], transfer("4.20", reference="Less"))["revision"] == 2

    old.old_person("reviewer-1").approve(agent.read(PROPOSALS["own-action"]))
    assert ok(agent.act(PROPOSALS["own-action"], "claim"))["parameters"] == {"ticket": "T-7"}


def test_old_payments_still_count_in_running_totals(old):
    # Before the upgrade this payee was paid EUR 1,250, and from 10,000 in 24 hours it takes two reviewers.
    old.old_person("reviewer-1").approve(proposal := old.old_agent.propose(transfer("9000.00", reference="Large")))
    assert old.old_agent.status(proposal) == "proposal"
    ok(old.old_agent.act(proposal, "withdraw"))


def test_an_invoice_that_was_paid_before_the_upgrade_warns_at_another_amount(old):
    fingerprint = PROPOSALS["sepa-paid"]["reply"]["fingerprint"].removeprefix("sha256:")
    [(stored,)] = query(old.database, f"SELECT raw FROM audit_content WHERE digest = decode('{fingerprint}', 'hex')")
    reference = json.loads(bytes(stored))["parameters"]["reference"]
    proposal = old.old_agent.propose(transfer("10.01", reference=reference))
    assert "same invoice" in old.old_person("reviewer-1").page(proposal)
    ok(old.old_agent.act(proposal, "withdraw"))


def test_the_sepa_file_is_listed_and_the_bank_settles_the_rest(old):
    treasurer, sent = old.old_person("treasurer"), PROPOSALS["sepa-sent"]
    file = re.search(r"<MsgId>(.+?)<", MANIFEST["sepa_file"])[1]
    assert file in treasurer.page("/execution/sepa")
    assert treasurer.submit("/execution/sepa/gather").status_code == 409  # nothing goes into a second file

    statement = MANIFEST["sepa_statement"].replace(PROPOSALS["sepa-paid"]["id"], sent["id"])
    treasurer.upload("/execution/sepa/reports", statement.replace("10.00", "20.00").replace("R-1", "R-2").encode())
    assert old.old_agent.status(sent) == "succeeded"


def test_the_old_statement_is_in_the_table_of_bookings(old):
    paid = PROPOSALS["sepa-paid"]["id"]
    booked = f"SELECT debited, debited_on::text FROM execution_dispatch WHERE proposal_id = '{paid}'"
    assert query(old.database, booked) == [(1000, "2026-06-10")]

    issued_again = MANIFEST["sepa_statement"].replace("<Id>1<", "<Id>2<")
    assert old.old_person("treasurer").upload("/execution/sepa/reports", issued_again.encode()).is_success
    assert query(old.database, f"SELECT entry_reference FROM execution_booking WHERE about = '{paid}'") == [("R-1",)]


def test_the_search_index_is_built_again_by_itself(old):
    compliance = old.old_person("compliance")
    exported = compliance.page("/timeline/export/proposals.jsonl?by=paid&first=2026-06-10&last=2026-06-10")
    assert PROPOSALS["sepa-paid"]["id"] in exported
    everything = compliance.page("/timeline/export/proposals.jsonl")
    assert [name for name, proposal in PROPOSALS.items() if proposal["id"] not in everything] == []


def test_the_erased_stays_erased(old):
    refused(old.old_agent.document(PROPOSALS["erased"]), 410, "erased")
    assert "Quixote" not in old.old_person("compliance").page(f"/proposals/{PROPOSALS['erased']['id']}/case")


def test_an_agent_without_caps_or_a_token_expiry_goes_on(old):
    assert Agent(old.client(), MANIFEST["uncapped_token"]).propose(tool_call({"a": 1}))["status"] == "proposal"
    limits = "SELECT most_a_minute, most_open, expires_at FROM identity_agent a JOIN identity_token ON agent_id = a.id"
    assert query(old.database, limits) == [(None, None, None)] * 2


def test_the_attachment_the_run_and_the_webhook_are_there(old):
    reviewer = old.old_person("reviewer-1")
    page = reviewer.page(f"/proposals/{PROPOSALS['succeeded']['id']}")
    files = [reviewer.get(link).content for link in set(re.findall(r'"(/[^"]*attachments/[^"]+)"', page))]
    assert MANIFEST["attachment"]["digest"] in {f"sha256:{hashlib.sha256(file).hexdigest()}" for file in files}
    assert any(file.startswith((b"\x89PNG", b"\xff\xd8", b"RIFF")) for file in files)  # the preview

    ok(old.old_agent.post("/steps", {"run": "payables", "model": "small", "progress": "Filed it"}), 201)
    assert re.search("(?s)Read the invoice.*Filed it", reviewer.page(re.search(r"/runs/[\w-]+", page)[0]))

    deliveries = ok(old.old_agent.http.get(f"/api/v1/webhooks/{MANIFEST['webhook']}/deliveries"))["deliveries"]
    assert "delivered" in {delivery["state"] for delivery in deliveries}


def test_an_old_session_leads_to_the_inbox_or_to_signing_in(old):
    http = old.client()
    http.cookies["sessionid"] = MANIFEST["people"]["reviewer-3"]["session"]
    assert http.get("/", follow_redirects=True).status_code == 200


def test_every_old_proposal_has_its_pages_and_new_evidence(old, tmp_path):
    compliance, bundle = old.old_person("compliance"), tmp_path / "bundle.json"
    for name, proposal in PROPOSALS.items():
        assert compliance.get(f"/proposals/{proposal['id']}").status_code == (410 if name == "erased" else 200), name
        compliance.page(f"/proposals/{proposal['id']}/case")
        bundle.write_text(compliance.page(f"/proposals/{proposal['id']}/evidence"))
        assert verifies(bundle, MANIFEST["verifier_key"]), name
    for name, finding in [("denied", "or this account is blocked"), ("half-signed", "to €25,000.00 in 24 hours")]:
        assert finding in compliance.page(f"/proposals/{PROPOSALS[name]['id']}")
    (export := tmp_path / "log.jsonl").write_text(compliance.page("/timeline/export/log.jsonl"))
    assert verifies(export, MANIFEST["verifier_key"])


def test_old_evidence_verifies_under_the_key_of_its_time(tmp_path):
    old_console.extract("evidence.tar.gz", tmp_path)
    former, present = dict.fromkeys(MANIFEST["evidence"].values())
    for name, key in MANIFEST["evidence"].items():
        assert verifies(tmp_path / name, key), name
        assert not verifies(tmp_path / name, former if key == present else present), name


def test_the_old_backup_restores_with_dispatch_frozen(old, tmp_path):
    query(old.database, "CREATE DATABASE restored")
    database, port = f"{old.database}&dbname=restored", free_port()
    origin = f"http://localhost:{port}"
    environment = old.environment | {"COUNTERSIGN_DATA_DIR": str(tmp_path), "COUNTERSIGN_ORIGIN": origin}
    environment["DATABASE_URL"] = database
    # The original has paid this since the backup, in which it still waits for its day.
    assert old.old_agent.outcome(scheduled := PROPOSALS["scheduled"])["status"] == "succeeded"

    for command in (["restore", FIXTURE / "backup.tar"], ["migrate"]):
        subprocess.run([*COMMAND, *command], env=environment, check=True)
    old_console.point_at_bank(tmp_path, old.bank_url)
    with ExitStack() as running:
        processes = []
        for command in (["serve", f"--port={port}"], ["worker"]):
            processes.append(subprocess.Popen([*COMMAND, *command], env=environment, stdout=subprocess.PIPE))
            running.enter_context(processes[-1])
            running.callback(processes[-1].terminate)
        assert all(process.stdout.readline() for process in processes)  # each says when it is ready

        agent = Agent(httpx.Client(base_url=origin, trust_env=False), MANIFEST["agent_token"])
        eventually(lambda: agent.status(PROPOSALS["authorized"]) == "proposal")  # the worker has seen the restore
        assert ok(agent.send(PROPOSALS["succeeded"]["body"], "succeeded"))["id"] == PROPOSALS["succeeded"]["id"]
        reviewer = old_console.sign_in(httpx.Client(base_url=origin, trust_env=False), "reviewer-1")
        assert "restored from a backup" in reviewer.page("/")
    assert len(old.payments(scheduled)) == 1
