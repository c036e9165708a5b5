import shutil
import tarfile

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from approvals.execution import restore
from approvals.identity import directory
from approvals.intake.models import Attachment
from approvals.operations import database_role
from approvals.oversight import health
from approvals.site import data_folder, startup
from audit import checkpoints
from audit.content import Contents
from tests.conftest import POSTGRES
from tests.operations.support import countersign
from tests.support.clients import ok
from tests.support.console import work
from tests.support.database import disconnect_all
from tests.support.target import SUCCEEDED

KEPT = ("sent", "leaves", "checkpoint")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.tar"


@pytest.fixture
def lose_database(maintenance):
    def lose():
        connection.close()
        maintenance.execute("DROP DATABASE countersign WITH (FORCE)")
        maintenance.execute("CREATE DATABASE countersign")

    return lose


def test_a_restore_elsewhere_verifies_freezes_and_pays_nothing_twice(
    console, agent, reviewer, bank, target, file, lose_database, tmp_path, configure, data
):
    invoice = ok(agent.upload(b"an invoice"), 201)
    paid, unpaid = agent.propose(), agent.propose()
    reviewer.approve(paid)
    checkpoints.advance()
    call_command("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    work(bank)  # of which neither the backup nor the new folder knows
    lose_database()

    done = countersign("restore", file, COUNTERSIGN_DATA_DIR=tmp_path / "new")
    assert done.returncode == 0, done.stderr
    configure(DATA_DIR=tmp_path / "new")
    for name in ("console", "names", "log-key", "log-origin"):
        assert data_folder.read_secret(tmp_path / "new", name) == data_folder.read_secret(data, name)
    startup.check()
    work(bank)
    assert agent.status(paid) == "authorized"  # even before a worker has noticed

    restore.freeze_if_restored()
    assert directory.current().freezes[0].after_restore
    assert {check.proposal for check in restore.pending_checks()} == {paid["id"], unpaid["id"]}
    target.on_look_up = SUCCEEDED
    restore.look_up_open_proposals({"bank": bank})
    assert agent.status(paid) == "indeterminate"
    assert (len(target.orders), len(target.look_ups)) == (1, 2)
    assert health.verify().checkpoint.size > 0
    digest = Attachment.objects.get(id=invoice["id"]).digest
    assert Contents().raw(digest, of=invoice["id"]) == b"an invoice"


def test_a_restore_never_turns_the_folder_back(console, agent, reviewer, bank, file, lose_database, data):
    reviewer.approve(agent.propose())
    work(bank)
    checkpoints.advance()
    call_command("backup", file)
    reviewer.approve(agent.propose())
    work(bank)
    for person in (console.second, console.third):
        console.admin.ask("remove_person", person=person.id)
    checkpoints.advance()
    before = {name: (data / name).read_bytes() for name in (*KEPT, "authority")}
    lose_database()
    call_command("restore", file)
    assert {name: (data / name).read_bytes() for name in before} == before
    restore.freeze_if_restored()
    assert directory.current().freezes[0].after_restore
    health.verify()


def test_a_folder_older_than_the_backup_is_brought_forward(
    agent, reviewer, bank, file, lose_database, data, tmp_path, configure
):
    checkpoints.advance()
    shutil.copytree(data, tmp_path / "older", ignore=shutil.ignore_patterns("postgres"))
    reviewer.approve(agent.propose())
    work(bank)
    checkpoints.advance()
    call_command("backup", file)
    lose_database()
    configure(DATA_DIR=tmp_path / "older")
    call_command("restore", file)
    assert all((tmp_path / "older" / name).read_bytes() == (data / name).read_bytes() for name in KEPT)


def test_what_would_do_harm_is_refused(console, file, lose_database, tmp_path, configure, data):
    checkpoints.advance()
    call_command("backup", file)
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", file)
    with pytest.raises(CommandError, match="no folder"):
        call_command("backup", tmp_path / "absent" / "file")
    with pytest.raises(CommandError, match="not empty"):
        call_command("restore", file)
    lose_database()
    (tmp_path / "cut").write_bytes(file.read_bytes()[:5000])
    tarfile.open(tmp_path / "empty", "w").close()
    for name, words in {"cut": "damaged", "empty": "lacks database", "missing": "No such file"}.items():
        with pytest.raises(CommandError, match=words):
            call_command("restore", tmp_path / name)
    for name, kind in {"../stray": tarfile.REGTYPE, f"{data}/stray": tarfile.REGTYPE, "link": tarfile.SYMTYPE}.items():
        member = tarfile.TarInfo(name)
        member.type = kind
        with tarfile.open(tmp_path / "odd", "w") as archive:
            archive.addfile(member)
        with pytest.raises(CommandError, match="no plain file"):
            call_command("restore", tmp_path / "odd")
    assert not (data / "stray").exists()
    (data / "leaves").write_bytes(bytes(32))
    with pytest.raises(CommandError, match="another way"):
        call_command("restore", file)
    data_folder.make_secrets(tmp_path / "other")
    configure(DATA_DIR=tmp_path / "other")
    with pytest.raises(CommandError, match="another console"):
        call_command("restore", file)


def test_the_consoles_role_does_its_work_and_cannot_alter_the_log(
    console, agent, reviewer, bank, maintenance, monkeypatch
):
    maintenance.execute("CREATE ROLE application LOGIN")
    call_command("grant", "application")
    with pytest.raises(CommandError, match="superuser"):
        call_command("grant", "countersign")
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "user", "application")  # for every thread
    disconnect_all()
    assert not database_role.can_alter_log()
    reviewer.approve(proposal := agent.propose())
    work(bank)
    assert agent.status(proposal) == "succeeded"
    console.countersign(console.admin.ask("add_person", name="Reviewer 4", role="reviewer"))
    health.verify()
    with psycopg.connect(POSTGRES.url, user="application", autocommit=True) as own:
        for statement in (
            "UPDATE audit_entry SET actor = ''",
            "DELETE FROM audit_leaf",
            "UPDATE audit_content SET raw = ''",
            "TRUNCATE audit_entry",
            "ALTER TABLE audit_entry DISABLE TRIGGER USER",
            "DROP FUNCTION audit_refuse CASCADE",
            "CREATE TEMPORARY TABLE audit_erasure (digest text)",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                own.execute(statement)
