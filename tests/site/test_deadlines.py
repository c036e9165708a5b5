"""A lock that is never let go holds up only those who need it, and never a freeze."""

import fcntl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from django.conf import settings

from approvals.execution.pool import ExecutorPool
from approvals.identity import authority, directory
from approvals.site.worker.failures import run_logging_failure
from audit import file_locks, sql, state
from tests.support.clients import ok, refused, transfer
from tests.support.console import client
from tests.support.demo import eventually

WAITING = "SELECT FROM pg_locks WHERE NOT granted"


@pytest.fixture
def other_session(console):
    connection = psycopg.connect(settings.DATABASE_URL)
    yield connection
    connection.close()


def lock_row(session, proposal):
    session.execute("SELECT FROM proposals_proposal WHERE id = %s FOR UPDATE", [proposal["id"]])


@contextmanager
def held(name, monkeypatch):
    monkeypatch.setattr(file_locks, "WAIT_SECONDS", 0.05)
    with state.path(name).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def test_a_wait_for_a_locked_proposal_ends_with_a_503(agent, other_session, monkeypatch):
    monkeypatch.setattr(authority, "LATER_LOCK_TIMEOUT", "50ms")
    proposal = agent.propose()
    lock_row(other_session, proposal)
    assert "Other work holds" in refused(agent.act(proposal, "withdraw"), 503, "unavailable")["detail"]
    other_session.rollback()
    assert ok(agent.act(proposal, "withdraw"))["status"] == "withdrawn"


def test_a_wait_for_the_authority_lock_ends_with_a_503(agent, other_session, monkeypatch):
    monkeypatch.setattr(authority, "LOCK_TIMEOUT", "50ms")
    monkeypatch.setattr(authority, "LATER_LOCK_TIMEOUT", "1h")
    other_session.execute("SELECT identity_hold_authority(true)")
    refused(agent.send(transfer()), 503, "unavailable")


def test_a_freeze_gets_past_a_withdrawal_that_waits(agent, reviewer, other_session, monkeypatch):
    monkeypatch.setattr(authority, "LATER_LOCK_TIMEOUT", "1h")
    proposal = agent.propose()
    lock_row(other_session, proposal)
    with ThreadPoolExecutor(1) as threads:
        withdrawal = threads.submit(agent.act, proposal, "withdraw")
        eventually(lambda: sql.rows(WAITING))
        try:
            assert reviewer.ask("freeze", reason="A test").status_code == 200
        finally:
            other_session.rollback()  # which was in no one's way but the withdrawal's, and so is still alive
        refused(withdrawal.result(), 503, "unavailable")
    assert directory.current().freezes
    assert agent.status(proposal) == "proposal"


def test_a_freeze_gets_past_a_stopped_process_but_only_for_those_who_may_freeze(console, other_session, monkeypatch):
    other_session.execute("SELECT identity_hold_authority(false)")
    with monkeypatch.context() as patch:
        patch.setattr(authority, "LOCK_TIMEOUT", "1s")
        assert console.compliance.ask("freeze", reason="A test").status_code == 503
    other_session.execute("SELECT")
    assert console.reviewer.ask("freeze", reason="A test").status_code == 200
    with pytest.raises(psycopg.OperationalError):
        other_session.execute("SELECT")


def test_a_held_checkpoint_lock_stops_only_checkpoints(console, agent, reviewer, monkeypatch):
    proposal = agent.propose()
    with held("checkpoint.lock", monkeypatch):
        for _ in range(5):
            refused(client().get("/log/checkpoint"), 503, "unavailable")
        assert proposal["id"] in reviewer.page("/")
        console.compliance.page("/timeline/search")
        assert reviewer.ask("freeze", reason="A test").status_code == 200
    assert client().get("/log/checkpoint").status_code == 200


def test_a_held_table_of_counters_stops_no_proposal(agent, monkeypatch):
    with held("moves", monkeypatch):
        assert ok(agent.act(agent.propose(), "withdraw"))["status"] == "withdrawn"


def test_the_answer_for_a_locked_proposal_waits_and_others_are_recorded(
    agent, reviewer, bank, other_session, monkeypatch
):
    monkeypatch.setattr(authority, "LATER_LOCK_TIMEOUT", "50ms")
    locked, free = agent.propose(), agent.propose()
    reviewer.approve(locked, free)
    pool = ExecutorPool("bank", bank)
    pool.run_once()
    lock_row(other_session, locked)
    eventually(lambda: run_logging_failure(pool.record_answers) or agent.status(free) == "succeeded")
    other_session.rollback()
    eventually(lambda: pool.record_answers() or agent.status(locked) == "succeeded")
