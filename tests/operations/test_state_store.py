"""The console with its state in a bucket: one that is down and, behind the cluster marker, a real SeaweedFS."""

import socket

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.test import override_settings

from approvals.execution import folder_check, journal
from approvals.identity import authority, directory
from approvals.proposals import last_moves
from approvals.site import doctor, startup, state_settings
from audit import checkpoints, stores
from audit.alarms import Tampered
from audit.log import record_alarms
from audit.models import Alarm
from tests.operations.support import countersign
from tests.support.clients import ok, refused, tool_call, transfer
from tests.support.console import intruder, work

GOOD = {"URL": "s3://state/one", "ENDPOINT": "https://s3.example.org", "KEY_ID": "id", "SECRET": "secret"}


@pytest.fixture
def store_down():
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{never_listening.getsockname()[1]}"
        yield override_settings(STATE_BUCKET=("s3://state", endpoint, "us-east-1", "id", "secret"))


@pytest.fixture
def move(console, seaweed, configure, monkeypatch):
    authority.verify_seals()  # each test starts with an empty folder, and this saves the generation there
    monkeypatch.setattr("approvals.site.queries.count_other_connections", lambda: 0)  # this process's own threads

    def move():
        configure(STATE_BUCKET=seaweed.new_address())
        call_command("move_state")

    return move


def causes():
    record_alarms()
    return list(Alarm.objects.values_list("cause", flat=True))


@pytest.mark.parametrize(
    ("name", "value"),
    [("URL", "gs://state"), ("ENDPOINT", ""), ("ENDPOINT", "http://s3.example.org"), ("KEY_ID", ""), ("SECRET", "")],
)
def test_a_bucket_needs_every_setting(name, value):
    def read(given):
        return state_settings.read(lambda name: given.get(name.removeprefix("COUNTERSIGN_STATE_"), ""))

    assert read(GOOD)
    with pytest.raises(ImproperlyConfigured, match=f"COUNTERSIGN_STATE_{name}"):
        read(GOOD | {name: value})


def test_a_worker_refuses_a_missing_file_of_executors(tmp_path):
    done = countersign("worker", COUNTERSIGN_EXECUTORS_FILE=tmp_path / "absent.yaml")
    assert "absent.yaml, which is not a file" in done.stderr


def test_without_the_store_nothing_is_sent_and_nothing_is_lost(agent, reviewer, bank, target, store_down):
    reviewer.approve(proposal := agent.propose(), call := agent.propose(tool_call()))
    with store_down:
        with pytest.raises(stores.StoreUnavailable):
            work(bank)
        refused(agent.act(call, "claim"), 503, "unavailable")
        assert "state store" in refused(agent.send(transfer()), 503, "unavailable")["detail"]
        assert ("fault", "state store") in [found[:2] for found in doctor.examine()]
    assert (target.orders, agent.status(proposal)) == ([], "authorized")
    work(bank)
    assert (agent.status(proposal), causes()) == ("succeeded", [])


def test_a_freeze_needs_no_store(console, agent, reviewer, bank, target, store_down):
    reviewer.approve(agent.propose())
    generation = int(authority.version().split()[0])
    with store_down:
        startup.check()
        ok(reviewer.get("/readyz"))
        ok(reviewer.sign_in())
        for person in (reviewer, console.admin):
            assert "Freeze" in person.page("/")
            assert "Freeze" in person.page("/freeze")
        assert reviewer.ask("freeze", reason="A test").status_code == 200
    work(bank)
    authority.confirm_provisional_seal()
    assert stores.current().read_counter(authority.SUBJECT) == generation + 1
    assert (len(directory.current().freezes), target.orders, causes()) == (1, [], [])


def test_a_freeze_without_the_store_hides_no_rollback(console, reviewer, store_down):
    store = stores.current()
    store.raise_counter(authority.SUBJECT, int(authority.version().split()[0]) + 1)  # the database is one behind
    with store_down:
        assert reviewer.ask("freeze", reason="A test").status_code == 200
    authority.confirm_provisional_seal()
    authority.verify_seals()
    assert causes() == [authority.ROLLED_BACK]


@pytest.mark.cluster
def test_a_move_carries_everything_over_and_retires_the_folder(agent, reviewer, bank, target, move):
    reviewer.approve(agent.propose())
    work(bank)
    reviewer.approve(waiting := agent.propose())
    checkpoints.advance()

    def contents():
        store = stores.current()
        tables = [store.table(name) for name in ("totals", "moves")]
        return [
            *(b"".join(store.read(name)) for name in (journal.FILE, checkpoints.LEAVES)),
            *(table.read(list(table.names())) for table in tables),
            checkpoints.newest(),
            store.read_counter(authority.SUBJECT),
        ]

    assert all(before := contents())
    move()
    assert contents() == before
    work(bank)
    assert (agent.status(waiting), len(target.orders), causes()) == ("succeeded", 2, [])
    with pytest.raises(CommandError, match="in use already"):
        call_command("move_state")
    with pytest.raises(CommandError, match="out of date"):
        move()
    with pytest.raises(CommandError, match="has no record"):
        startup.check()
    with override_settings(STATE_BUCKET=()), pytest.raises(CommandError, match="was moved to s3://state/"):
        startup.check()


@pytest.mark.cluster
def test_a_bucket_that_lost_its_last_entry_stops_dispatch(agent, reviewer, bank, target, move):
    move()
    folder_check.advance()
    reviewer.approve(agent.propose())
    work(bank)
    stores.current()._bucket.put(journal.FILE, b"0\n")
    reviewer.approve(agent.propose())
    with pytest.raises(Tampered):
        work(bank)
    assert len(target.orders) == 1
    assert "lacks something that it acknowledged" in causes()[0]


@pytest.mark.cluster
def test_a_bucket_notices_a_proposal_that_was_put_back(agent, reviewer, bank, target, move):
    move()
    reviewer.approve(proposal := agent.propose())
    with intruder() as cursor:
        cursor.execute("CREATE TABLE kept AS TABLE proposals_proposal")
    ok(agent.act(proposal, "withdraw"))
    with intruder("proposals_proposal") as cursor:
        cursor.execute(
            "UPDATE proposals_proposal SET (status, changed_at, funded_at, cause, seal) ="
            " (SELECT status, changed_at, funded_at, cause, seal FROM kept)"
        )
    work(bank)
    assert (causes(), target.orders) == ([last_moves.PUT_BACK], [])
