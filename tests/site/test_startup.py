import io
import secrets
import socket

import pytest
from django.core.management import CommandError, call_command

from approvals.operations import heartbeat
from approvals.site import apps, startup
from audit import checkpoints, keys, sql
from audit.models import Alarm
from tests.conftest import POSTGRES
from tests.operations.support import countersign


@pytest.fixture
def sound(console):
    checkpoints.advance()
    startup.check()
    yield
    keys.log_signer.cache_clear()
    assert not Alarm.objects.exists()


def test_only_an_origin_where_passkeys_work_is_taken(configure):
    good = ["http://localhost", "http://localhost:8000", "https://localhost:8443", "https://a.example.org"]
    bad = ["http://a.example.org", "http://localhost.example.org", "https://192.0.2.1", "a.example.org", ""]
    bad += ["https://example.org/console", "https://example.org:443", "https://Example.org", "https://me@example.org"]
    for origin in good + bad:
        configure(ORIGIN=origin)
        assert bool(apps.check_origin()) == (origin in bad), origin


def test_the_deployment_check_is_clean_with_settings_from_files(tmp_path):
    (tmp_path / "origin").write_text("https://approvals.example.org\n")
    done = countersign("check", "--deploy", "--fail-level=WARNING", COUNTERSIGN_ORIGIN_FILE=tmp_path / "origin")
    assert done.returncode == 0, done.stderr


def test_a_database_url_that_cannot_be_read_is_not_quoted():
    done = countersign("serve", DATABASE_URL="postgres//me:swordfish@localhost")
    assert done.stderr == "countersign: DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.\n"


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_another_rp_id_stops_the_start(sound, configure, command):
    configure(RP_ID="approvals.example.org")
    with pytest.raises(CommandError, match=r"made for localhost.*back to http://localhost:8000"):
        call_command(command)


@pytest.mark.parametrize(
    ("key", "words"),
    [("LOG_KEY", "another console"), ("CONSOLE_SECRET", "not the secret"), ("NAMING_SECRET", "not the secret")],
)
def test_another_consoles_secret_stops_the_start(sound, configure, key, words):
    configure(**{key: secrets.token_bytes(32)})
    keys.log_signer.cache_clear()
    with pytest.raises(CommandError, match=words):
        startup.check()


def test_a_folder_with_only_the_secrets_stops_the_start(sound, configure, tmp_path):
    configure(DATA_DIR=tmp_path)
    with pytest.raises(CommandError, match="share one data folder"):
        startup.check()


def test_a_pending_migration_stops_the_start(sound):
    sql.rows("DELETE FROM django_migrations WHERE app = 'operations'")
    with pytest.raises(CommandError, match=r"lacks operations.0001.*countersign migrate"):
        startup.check()


def test_a_console_that_is_not_set_up_does_not_start(unfounded):
    with pytest.raises(CommandError, match="countersign init"):
        startup.check()


@pytest.mark.parametrize(("host", "words"), [("0.0.0.0", "https address"), ("localhost", "invalid ip_address")])
def test_without_https_it_listens_on_a_loopback_address_alone(host, words):
    with pytest.raises(CommandError, match=words):
        call_command("serve", f"--host={host}")


def test_a_port_that_is_in_use_is_not_shared(sound):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        done = countersign("serve", f"--port={taken.getsockname()[1]}")
    assert "address already in use" in done.stderr


def test_a_role_without_the_rights_is_told_whose_they_are(sound, maintenance):
    maintenance.execute("CREATE ROLE ungranted LOGIN")
    url = POSTGRES.url.replace("countersign@", "ungranted@")
    assert "countersign grant" in countersign("worker", DATABASE_URL=url).stderr
    for command in (["init", "--administrator=Administrator 1"], ["migrate"]):
        [said] = countersign(*command, DATABASE_URL=url).stderr.splitlines()
        assert said.endswith("Run this with the DATABASE_URL of the database's owner.")


def test_a_command_says_that_the_database_is_not_there(console):
    done = countersign("verify_log", DATABASE_URL=POSTGRES.url.replace("@/countersign", "@/missing"))
    assert done.returncode
    assert done.stderr.startswith("countersign: connection failed")


def test_nothing_is_granted_on_an_empty_database(console):
    done = countersign("grant", "countersign", DATABASE_URL=POSTGRES.url.replace("@/countersign", "@/postgres"))
    assert "countersign init" in done.stderr


def test_the_doctor_finds_a_dead_worker_and_an_owners_role(sound):
    with pytest.raises(CommandError):
        call_command("doctor", stdout=(said := io.StringIO()))
    assert [line for line in said.getvalue().splitlines() if line.startswith("fault")] == [
        "fault   worker: None is running. Start `countersign worker` on this data folder."
    ]
    heartbeat.beat()
    call_command("doctor", stdout=(said := io.StringIO()))
    assert "warning database role: It could alter the log" in said.getvalue()
    assert "warning durability: Turn fsync on" in said.getvalue()
