import io
import json

import psycopg
import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection
from django.test import override_settings

from approvals import verifier
from approvals.demo import seed
from approvals.execution import restore
from approvals.execution.models import RestoreCheck
from approvals.identity import authority
from approvals.identity.models import Person
from approvals.oversight import health
from approvals.previews import rendering
from approvals.previews.models import Page, Preview
from approvals.proposals.models import Proposal
from approvals.site import data_folder, rotation, startup
from approvals.verifier import command as verify
from audit import bundle, checkpoints, export, keys, log, sql
from audit.models import Alarm
from audit.proof.content_reader import VerificationError
from audit.proof.notes import Checkpoint
from audit.seals import Sealed
from tests.conftest import POSTGRES
from tests.operations.support import countersign
from tests.support.clients import ok, transfer
from tests.support.console import intruder, work
from tests.support.database import disconnect_all

BOTH = pytest.mark.parametrize("what", data_folder.ROTATED)


@pytest.fixture(autouse=True)
def own_keys(console, data):
    checkpoints.advance()
    before = {path: path.read_text() for path in (data / "secrets").iterdir()}
    yield
    for path in data.glob("secrets/*.next"):
        path.unlink()
    for path, text in before.items():
        data_folder.write_private(path, text)
    restart()


def restart():
    for setting, name in {"CONSOLE_SECRET": "console", "LOG_KEY": "log-key"}.items():
        setattr(settings, setting, bytes.fromhex(data_folder.read_secret(settings.DATA_DIR, name)))
    keys.log_signer.cache_clear()
    authority.is_sealed.cache_clear()


def rotate(what):
    disconnect_all()
    call_command("rotate", what, stdout=(said := io.StringIO()))
    restart()
    startup.check()
    return said.getvalue()


def key():
    return keys.log_signer().verifier_key


def assert_all_is_well():
    authority.verify_seals()
    health.verify()
    assert not Alarm.objects.exists()


@BOTH
def test_what_was_authorized_is_sent_once_and_keeps_its_name(agent, reviewer, bank, target, what, data):
    body = transfer()
    first = ok(agent.send(body, "the-same-key"), 201)["id"]
    reviewer.approve(paid := agent.propose())
    work(bank)
    reviewer.approve(unpaid := agent.propose())
    feed = ok(agent.http.get("/api/v1/changes"))
    old = data_folder.read_secret(data, data_folder.ROTATED[what])
    disconnect_all()
    done = countersign("rotate", what)
    assert done.returncode == 0, done.stderr
    restart()
    startup.check()
    assert not any(old in path.read_text() for path in data.glob("secrets/*"))
    assert ok(agent.http.get("/api/v1/changes")) == feed
    assert agent.send(body, "the-same-key").json()["id"] == first
    work(bank)
    work(bank)
    assert (agent.status(paid), agent.status(unpaid), len(target.orders)) == ("succeeded", "succeeded", 2)
    assert_all_is_well()


@BOTH
def test_a_review_that_was_under_way_goes_on(console, agent, reviewer, bank, what):
    proposal = agent.propose(transfer("20000.00"))
    reviewer.approve(proposal)
    unsent = console.second.sign("approve", proposal)
    rotate(what)
    ok(console.second.sign_in())
    ok(console.second.finish(unsent))
    work(bank)
    assert agent.status(proposal) == "succeeded"
    assert_all_is_well()


@BOTH
def test_a_webhook_stays_and_its_secret_goes_with_the_consoles(agent, what):
    address = {"url": "https://agent.example.org/changes"}
    before = ok(agent.post("/webhooks", address), 201)
    rotate(what)
    after = ok(agent.post("/webhooks", address))
    assert after["id"] == before["id"]
    assert (after["secret"] != before["secret"]) == (what == "secret")


def test_the_former_key_vouches_for_a_kept_checkpoint_and_nothing_else(agent, tmp_path, capsys):
    proposal, former = agent.propose(), str(key())
    (old := tmp_path / "old.json").write_text(json.dumps(bundle.build(proposal["id"])))
    (kept := tmp_path / "kept").write_text(checkpoints.advance())
    rotate("log-key")
    (new := tmp_path / "new.jsonl").write_bytes(b"".join(export.lines()))
    since = [str(new), f"--key={key()}", f"--since={kept}"]

    with pytest.raises(SystemExit):
        verify.main(since)
    assert "give the old one as --former-key" in capsys.readouterr().err
    assert verify.main([*since, f"--former-key={former}"]) == 0
    assert "extends the earlier checkpoint" in capsys.readouterr().out
    assert verify.main([str(old), f"--key={former}"]) == 0
    assert verify.main([str(old), f"--key={key()}", f"--former-key={former}"]) == 1


def test_evidence_verifies_with_the_key_of_its_time(agent, reviewer, data):
    reviewer.approve(proposal := agent.propose())
    times = []
    for _ in range(3):
        times.append((key(), bundle.build(proposal["id"]), list(export.lines())))
        assert str(key()) not in rotate("log-key")
    for signer, evidence, lines in times:
        verifier.verify_bundle(evidence, signer)
        verifier.verify_export(lines, signer)
        with pytest.raises(VerificationError, match="not signed by"):
            verifier.verify_bundle(evidence, key())
    former = times[-1][0]
    hand_over = Checkpoint.open((data / f"hand-over-{former.id.hex()}").read_text(), former)
    assert sql.rows(
        "SELECT kind FROM audit_entry JOIN audit_leaf ON entry_id = id WHERE index = %s", hand_over.size - 1
    ) == [("console.key_rotated",)]
    agent.propose()
    verifier.verify_export(export.lines(), key(), since=hand_over)
    verifier.verify_bundle(bundle.build(proposal["id"], for_agent=True), key())


def test_a_retired_key_cannot_vouch_for_the_log_after_it(agent):
    proposal, old = agent.propose(), settings.LOG_KEY
    rotate("log-key")
    settings.LOG_KEY = old
    keys.log_signer.cache_clear()
    with pytest.raises(VerificationError, match="handed its log over"):
        verifier.verify_bundle(bundle.build(proposal["id"]), key())
    with pytest.raises(VerificationError, match="handed its log over"):
        verifier.verify_export(export.lines(), key())


def test_a_broken_seal_stays_broken_and_the_old_secret_makes_none(agent, reviewer, bank, target):
    reviewer.approve(proposal := agent.propose())
    with intruder() as cursor:
        cursor.execute("UPDATE proposals_proposal SET amount = amount + 1")
    old = settings.CONSOLE_SECRET
    assert "Left broken: 1." in rotate("secret")
    assert Alarm.objects.get().subject == proposal["id"]
    assert not Proposal.objects.get(id=proposal["id"]).is_intact()
    work(bank)
    assert not target.orders
    person = Person.objects.first()
    assert person.is_intact()
    with keys.sealing_with(old):
        person.reseal()
    assert not person.is_intact()
    log.record_alarms()
    with pytest.raises(IntegrityError, match="its rows are a record"):
        sql.rows("UPDATE review_decision SET seal = ''")


def test_every_seal_of_the_demos_month_is_carried_over(unfounded):
    seed.prepare(examples=True)
    assert "Left broken: 0." in rotate("secret")
    models = [model for model in apps.get_models() if issubclass(model, Sealed)]
    assert all(row.is_intact() for model in models for row in model.objects.all())
    assert_all_is_well()


def test_a_row_that_was_taken_away_is_not_vouched_for(data):
    with intruder("policy_budget") as cursor:
        cursor.execute("DELETE FROM policy_budget")
    with pytest.raises(CommandError, match="clear_alarms"):
        rotate("secret")
    assert Alarm.objects.exists()
    assert not list(data.glob("secrets/*.next"))
    assert not authority.is_sealed(authority.version())
    log.record_alarms()


def test_previews_outlast_the_secret_and_sessions_do_not(reviewer):
    Preview.objects.create(digest="d", sizes=[[1, 1]])
    Page.objects.create(preview_id="d", number=1, image=b"page", seal=rendering._seal("d", 1, b"page"))
    assert reviewer.http.get("/").status_code == 200
    rotate("secret")
    assert rendering.image("d", 1) == b"page"
    assert reviewer.http.get("/").status_code == 302


@pytest.mark.parametrize(
    ("what", "module", "step"),
    [
        ("secret", authority, "reseal"),
        ("secret", rotation, "_put_in_place"),
        ("log-key", log.Transaction, "record"),
        ("log-key", checkpoints, "hand_over"),
        ("log-key", rotation, "_put_in_place"),
    ],
)
def test_a_run_that_dies_is_finished_by_the_next(console, agent, reviewer, bank, monkeypatch, what, module, step):
    def die(*_, **__):
        raise KeyboardInterrupt

    reviewer.approve(proposal := agent.propose())
    with monkeypatch.context() as patch:
        patch.setattr(module, step, die)
        with pytest.raises(KeyboardInterrupt):
            rotate(what)
    restart()
    with pytest.raises(CommandError, match=f"rotate {what}"):
        call_command("check")
    with pytest.raises(CommandError, match="unfinished"):
        rotate(*data_folder.ROTATED.keys() - {what})
    rotate(what)
    assert sum(kind.endswith("_rotated") for kind in console.kinds()) == 1
    work(bank)
    assert agent.status(proposal) == "succeeded"
    assert_all_is_well()


@BOTH
def test_it_does_not_run_beside_the_console(what):
    disconnect_all()
    with psycopg.connect(POSTGRES.url), pytest.raises(CommandError, match="Stop every"):
        call_command("rotate", what)


def test_a_backup_from_before_needs_a_new_folder(agent, reviewer, bank, target, tmp_path, maintenance, data):
    reviewer.approve(agent.propose())
    call_command("backup", tmp_path / "before")
    work(bank)
    rotate("secret")
    connection.close()
    maintenance.execute("DROP DATABASE countersign WITH (FORCE)")
    maintenance.execute("CREATE DATABASE countersign")
    with pytest.raises(CommandError, match="A rotation lies between"):
        call_command("restore", tmp_path / "before")
    (tmp_path / "new").mkdir()
    (tmp_path / "new/sent").write_bytes((data / "sent").read_bytes())
    with override_settings(DATA_DIR=tmp_path / "new"):
        call_command("restore", tmp_path / "before")
        restart()
        startup.check()
        restore.freeze_if_restored()
        assert RestoreCheck.objects.get().was_sent
