import json
import logging
from contextlib import contextmanager

import pytest
from django.db import IntegrityError, connection

from approvals.core import disk_space, exceptions
from approvals.operations import heartbeat, log_format
from approvals.site import doctor
from audit import checkpoints, sql
from tests.support.clients import SUPPLIES, ok, refused, transfer
from tests.support.console import client, work
from tests.support.database import disconnect_all
from tests.support.demo import free_port
from tests.support.target import DROP

FULL = """
    CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
    CREATE TRIGGER full_disk BEFORE INSERT ON audit_entry EXECUTE FUNCTION full_disk();
    CREATE TRIGGER full_disk BEFORE INSERT OR UPDATE ON django_session EXECUTE FUNCTION full_disk();
"""


def execute(statements):
    with connection.cursor() as cursor:
        cursor.execute(statements)


def is_put_off(response):
    return (response.status_code, response.headers.get("Retry-After")) == (503, "2")


@pytest.fixture
def scrape(data):
    def gauges():
        token = (data / "secrets/metrics").read_text().strip()
        lines = client().get("/metrics", headers={"Authorization": f"Bearer {token}"}).text.splitlines()
        pairs = [line.removeprefix("countersign_").split() for line in lines if not line.startswith("#")]
        return {name: float(value) for name, value in pairs}

    return gauges


def test_metrics_follow_the_queue_the_log_and_the_worker(agent, reviewer, bank, target, later, scrape):
    reviewer.approve(agent.propose())
    target.on_order = DROP
    work(bank)
    reviewer.approve(agent.propose())
    assert scrape()["worker_heartbeat_age_seconds"] == float("inf")
    heartbeat.beat()
    later(seconds=100)
    gauges = scrape()
    assert gauges['proposals{status="indeterminate"}'] == 1
    assert 100 <= gauges['queue_age_seconds{status="authorized"}'] < 160
    assert gauges["checkpoint_lag_seconds"] >= 100
    assert 90 < gauges["worker_heartbeat_age_seconds"] < 160
    checkpoints.advance()
    assert scrape()["checkpoint_lag_seconds"] == 0


def test_a_dead_worker_shows_on_the_page(reviewer, later):
    heartbeat.beat()
    assert "No worker is running" not in reviewer.page("/")
    later(seconds=heartbeat.LATE_SECONDS + 5)
    assert "No worker is running" in reviewer.page("/")


def test_callers_are_put_off_while_the_database_is_down(agent, reviewer, maintenance):
    earlier = agent.propose()
    disconnect_all()
    maintenance.execute("ALTER DATABASE countersign ALLOW_CONNECTIONS false")
    answers = [agent.send(transfer()), reviewer.get("/"), reviewer.post("/sign-in/begin"), client().get("/readyz")]
    assert all(map(is_put_off, answers))
    ok(client().get("/livez"))
    maintenance.execute("ALTER DATABASE countersign ALLOW_CONNECTIONS true")
    ok(client().get("/readyz"))
    reviewer.approve(earlier)


def test_callers_are_put_off_while_the_databases_disk_is_full(agent, reviewer, scrape, later):
    body = transfer()
    execute(FULL)
    assert is_put_off(agent.send(body, key="again"))
    assert is_put_off(reviewer.post("/sign-in/begin"))
    execute("DROP FUNCTION full_disk CASCADE")
    ok(agent.send(body, key="again"), 201)
    assert scrape()["database_full"] == 1
    checkpoints.advance()
    assert (doctor.FAULT, "database disk") in [found[:2] for found in doctor.examine()]
    later(seconds=disk_space.RECENT_SECONDS + 1)
    assert scrape()["database_full"] == 0


def test_callers_are_put_off_while_the_data_folder_is_full(console, data):
    (data / "checkpoint.new").symlink_to("/dev/full")
    try:
        assert is_put_off(client().get("/log/checkpoint"))
    finally:
        (data / "checkpoint.new").unlink()
    assert client().get("/log/checkpoint").is_success


@contextmanager
def no_room():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_space, "MIN_FREE_BYTES", 2**62)
        disk_space._cached_has_space.cache_clear()
        yield
    disk_space._cached_has_space.cache_clear()


def test_nothing_is_begun_without_room_in_the_data_folder_but_it_can_be_stopped(console, agent, reviewer):
    wanted, unwanted = agent.propose(), agent.propose()
    signed, before = reviewer.sign("approve", wanted), len(console.events())
    with no_room():
        assert all(map(is_put_off, [client().get("/readyz"), agent.send(transfer()), reviewer.finish(signed)]))
        assert len(console.events()) == before
        reviewer.page(wanted)
        assert ok(agent.act(unwanted, "withdraw"))["status"] == agent.status(unwanted) != wanted["status"]
    ok(reviewer.finish(signed))
    assert agent.status(wanted) == "authorized"


def test_what_is_authorized_waits_for_room_in_the_data_folder(agent, reviewer, bank, target):
    reviewer.approve(proposal := agent.propose())
    with no_room(), pytest.raises(exceptions.Unavailable):
        work(bank)
    assert (agent.status(proposal), target.orders) == ("authorized", [])
    work(bank)
    assert agent.status(proposal) == "succeeded"


def test_a_broker_that_is_down_shows_to_the_operator_alone(console, configure, scrape):
    assert scrape()["broker_up"] == 1
    configure(BROKER_URL=f"redis://127.0.0.1:{free_port()}")
    assert scrape()["broker_up"] == 0
    checkpoints.advance()
    assert (doctor.WARNING, "broker") in [found[:2] for found in doctor.examine()]
    ok(client().get("/readyz"))


def test_a_failure_is_logged_without_its_path_or_the_row(console, caplog):
    link = console.invite("reviewer")
    execute("ALTER TABLE identity_challenge ADD CONSTRAINT never CHECK (false) NOT VALID")
    refused(console.reviewer.post(f"{link}/begin"), 500, "server_error")
    [line] = map(log_format.Formatter().format, caplog.records)
    assert json.loads(line)["route"] == "invitations/<str:secret>/begin"
    assert json.loads(line)["errors"][1]["constraint"] == "never"
    assert link.rpartition("/")[2] not in line
    assert "person-" not in line


def test_a_message_is_logged_without_what_it_should_not_hold(console):
    sql.rows("CREATE TABLE payees (name text CHECK (false))")
    with pytest.raises(IntegrityError, match=SUPPLIES["name"]) as raised:
        sql.rows("INSERT INTO payees VALUES (%s)", SUPPLIES["name"])
    said = ["/invitations/s3cret", "redis://:s3c@ret@localhost", "password=s3cret", "Bearer s3cret", SUPPLIES["iban"]]
    record = logging.makeLogRecord({"msg": "%s, %s", "args": (" ".join(said), raised.value)})
    assert json.loads(log_format.Formatter().format(record))["message"] == (
        "/invitations/[hidden] redis://[hidden]@localhost password=[hidden] Bearer [hidden] [hidden], "
        'new row for relation "payees" violates check constraint "payees_check"[hidden]'
    )
