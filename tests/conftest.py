"""Each test process has a PostgreSQL server of its own, and each test starts from the same seeded database."""

import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

import django
import psycopg
import pytest
import time_machine
from django.conf import settings as django_settings
from django.test import override_settings
from hypothesis import settings as hypothesis_settings

from approvals.demo.postgres import PrivatePostgres
from approvals.site import data_folder

pytest.register_assert_rewrite("tests.support")
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

DATA = Path(tempfile.mkdtemp(prefix="countersign-tests-"))
POSTGRES = PrivatePostgres(DATA / "postgres", durable=False)
data_folder.make_secrets(DATA)
os.environ.update(DJANGO_SETTINGS_MODULE="approvals.site.settings", COUNTERSIGN_DATA_DIR=str(DATA))
os.environ.update(DATABASE_URL=POSTGRES.url, COUNTERSIGN_ORIGIN="http://localhost:8000")
# These would win, and may be a real console's.
for name in (
    "DATABASE_URL_FILE",
    "COUNTERSIGN_ORIGIN_FILE",
    "COUNTERSIGN_STATE_URL",
    "COUNTERSIGN_STATE_URL_FILE",
    "COUNTERSIGN_EXECUTORS_FILE",
):
    os.environ.pop(name, None)
django.setup()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from tests.support.scheduling import Scheduling

    return Scheduling(config, log)


def pytest_collection_modifyitems(config, items):
    from tests.support.scheduling import slowest_first

    if hasattr(config, "workerinput"):  # under xdist
        items.sort(key=slowest_first)


def pytest_unconfigure():
    POSTGRES.stop()
    shutil.rmtree(DATA)


@pytest.fixture(scope="session")
def maintenance():
    POSTGRES.start()
    with psycopg.connect(POSTGRES.url, dbname="postgres", autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def database(maintenance):
    from tests.support.database import Database

    return Database(maintenance)


@pytest.fixture(scope="session")
def start_afresh(database):
    from django.core.management import call_command

    from approvals.core import refusal_log

    call_command("migrate", verbosity=0)
    database.save("migrated")

    def start(template):
        database.restore(template)
        for path in [*DATA.iterdir(), *DATA.glob("secrets/source-*")]:
            if path.is_file():
                path.unlink()
        refusal_log._last_logged.clear()

    return start


@pytest.fixture(scope="session")
def new_console(database, start_afresh):
    from approvals.demo import seed
    from tests.support.clients import Person, ok
    from tests.support.console import Console, client

    start_afresh("migrated")
    entrance = seed.prepare(examples=False)
    cast = {handle: Person(client()) for handle in entrance["invitations"]}
    for handle, person in cast.items():
        ok(person.register(entrance["invitations"][handle]))
    database.save("seeded")

    def make():
        start_afresh("seeded")
        return Console(entrance, cast)

    return make


@pytest.fixture
def unfounded(start_afresh):
    start_afresh("migrated")


@pytest.fixture
def console(new_console):
    return new_console()


@pytest.fixture
def agent(console):
    return console.agent


@pytest.fixture
def reviewer(console):
    return console.reviewer


@pytest.fixture
def configure():
    """Changes settings until the test ends."""
    changes = []

    def change(**settings):
        changes.append(override_settings(**settings))
        changes[-1].enable()

    yield change
    for each in reversed(changes):
        each.disable()


@pytest.fixture
def data():
    return django_settings.DATA_DIR


@pytest.fixture
def later():
    """Moves this process's clock forward."""
    from django.utils import timezone

    with time_machine.travel(timezone.now()) as clock:
        yield lambda **time: clock.shift(timedelta(**time))


@pytest.fixture
def target():
    from tests.support.target import Target

    target = Target()
    yield target
    target.close()


@pytest.fixture
def bank(target):
    """The real HTTP executor, pointed at `target` and not declared to deduplicate."""
    from tests.support.console import executor

    return executor(target.url)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    from tests.support.demo import Demo

    with Demo(tmp_path_factory.mktemp("demo")) as demo:
        yield demo


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    from tests.support.seaweed import running

    with running(tmp_path_factory.mktemp("seaweed")) as seaweed:
        yield seaweed
