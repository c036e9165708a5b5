"""The demo and its parts leave a real console alone, and `init` leaves a demo alone."""

import shutil

import psycopg
import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.test import override_settings

from approvals.demo import config, ownership
from approvals.demo.ownership import CannotStart
from approvals.site import data_folder
from tests.conftest import POSTGRES
from tests.operations.support import countersign
from tests.support.demo import free_port

REAL_SETTINGS = "COUNTERSIGN_ORIGIN=https://approvals.example.org\nDATABASE_URL=postgresql:///countersign\n"
# As the first release wrote them.
DEMO_SETTINGS = "COUNTERSIGN_ORIGIN=http://localhost:8000\nCOUNTERSIGN_SANDBOX_BANK=\nDATABASE_URL=postgresql:///a\n"
KEYS = {"secrets/names": "00" * 32, "secrets/bank": "whsec_real"}


def fill(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def demo_folder(tmp_path):
    """With the keys of the tests' console."""
    shutil.copytree(settings.DATA_DIR / "secrets", tmp_path / "secrets")
    return fill(tmp_path, {"demo.lock": "", "console.env": DEMO_SETTINGS, "authority": "1"})


@pytest.fixture
def real_database(unfounded):
    call_command("init", administrator=["Administrator 1"])
    return POSTGRES.url


@pytest.fixture
def empty_database(maintenance):
    maintenance.execute("CREATE DATABASE spare")
    yield POSTGRES.url.replace("/countersign?", "/spare?")
    maintenance.execute("DROP DATABASE spare WITH (FORCE)")


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({**KEYS, "authority": "1", "console.env": REAL_SETTINGS}, id="a real console"),
        pytest.param({**KEYS, "authority": "1"}, id="one with its settings in the environment"),
        pytest.param({"console.env": REAL_SETTINGS}, id="one that awaits init"),
        pytest.param({"executors.yaml": "bank: {url: 'https://bank.example.org'}"}, id="one with only its bank"),
        pytest.param({**KEYS, "demo.lock": "", "authority": "1"}, id="one where an old demo failed"),
        pytest.param({**KEYS, "demo.lock": "", "console.env": REAL_SETTINGS}, id="one mended after an old demo"),
        pytest.param({"letter.txt": "Dear"}, id="other files"),
    ],
)
def test_a_folder_that_the_demo_did_not_make_is_left_as_it_was(tmp_path, files):
    before = contents(fill(tmp_path, files))
    with pytest.raises(CannotStart, match="The demo did not make"):
        config.take_folder(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({}, id="empty"),
        pytest.param({"postgres-conda/bin/initdb": "", "executors.yaml": "bank: {timeout: 4s}"}, id="prepared"),
        pytest.param({**KEYS, "demo.lock": ""}, id="a first start that ended early"),
        pytest.param(
            {**KEYS, "demo.lock": "", "console.env": DEMO_SETTINGS, "authority": "1", "postgres/data/PG_VERSION": "15"},
            id="a used demo",
        ),
    ],
)
def test_a_new_folder_or_a_demos_is_taken(tmp_path, files):
    config.take_folder(fill(tmp_path, files)).close()
    assert ownership.is_demo_folder(tmp_path)


def test_the_command_refuses_the_exported_folder_and_database_of_a_real_console(real_database, tmp_path):
    before = contents(settings.DATA_DIR / "secrets"), sorted(settings.DATA_DIR.iterdir())
    done = countersign("demo", f"--port={free_port()}")
    assert (done.returncode, "The demo did not make" in done.stderr) == (1, True)
    assert (contents(settings.DATA_DIR / "secrets"), sorted(settings.DATA_DIR.iterdir())) == before

    (url := tmp_path / "url").write_text(real_database)
    done = countersign("demo", f"--data-dir={tmp_path / 'new'}", DATABASE_URL="", DATABASE_URL_FILE=url)
    assert (done.returncode, "belongs to another console" in done.stderr) == (1, True)
    assert not (tmp_path / "new").exists()


def test_a_real_database_is_refused_even_if_an_old_demo_overwrote_its_folder(real_database, demo_folder):
    fill(demo_folder, {"console.env": DEMO_SETTINGS.replace("postgresql:///a", real_database)})
    with pytest.raises(CannotStart, match="belongs to another console"):
        config.take_folder(demo_folder, real_database)
    with pytest.raises(CannotStart, match="keeps its database elsewhere"):
        config.take_folder(demo_folder)
    with override_settings(DATA_DIR=demo_folder), pytest.raises(CommandError, match="belongs to another console"):
        call_command("prepare_demo")


def test_a_demos_database_is_taken_only_with_its_own_folder(console, demo_folder):
    ownership.require_database(demo_folder, POSTGRES.url)
    fill(demo_folder, KEYS)
    with pytest.raises(CannotStart, match="belongs to another console"):
        ownership.require_database(demo_folder, POSTGRES.url)


def test_a_used_demo_does_not_start_a_second_log_in_an_empty_database(demo_folder, empty_database):
    with pytest.raises(CannotStart, match="is not the one that the demo"):
        config.take_folder(demo_folder, empty_database)


def test_tables_are_refused_unless_the_demo_began_them(tmp_path, empty_database):
    config.take_folder(tmp_path, empty_database).close()
    with psycopg.connect(empty_database) as database:
        database.execute("CREATE TABLE django_migrations ()")
    with pytest.raises(CannotStart, match="tables that the demo did not make"):
        config.take_folder(tmp_path, empty_database)
    config.write_settings(tmp_path, port=8000, sandbox="", database_url=empty_database)
    config.take_folder(tmp_path, empty_database).close()


def test_the_demos_processes_inherit_no_other_consoles_settings(tmp_path, monkeypatch):
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_URL_FILE", "COUNTERSIGN_ORIGIN_FILE", "DATABASE_URL_FILE"):
        monkeypatch.setenv(name, "a real console's")
    environment = config.write_settings(tmp_path, port=8000, sandbox="", database_url="postgresql:///demo")
    assert "a real console's" not in environment.values()
    assert environment["DATABASE_URL"] == "postgresql:///demo"


@pytest.mark.parametrize("command", [["prepare_demo"], ["sandbox_bank", "--port=0"]])
def test_the_demos_parts_refuse_a_real_consoles_folder(command):
    with pytest.raises(CommandError, match="a part of `countersign demo`"):
        call_command(*command)


def test_init_refuses_a_demos_folder(demo_folder):
    before = contents(demo_folder)
    done = countersign("init", "--administrator=Administrator 1", **{data_folder.VARIABLE: demo_folder})
    assert (done.returncode, "A demo has run in" in done.stderr) == (1, True)
    assert contents(demo_folder) == before
