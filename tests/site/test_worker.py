"""Real workers on the tests' console, and the leases by which they share one schedule."""

import shutil
import subprocess
from datetime import timedelta

import psycopg
import pytest
from django.conf import settings
from django.db.models.functions import Now

from approvals.core import queues
from approvals.feed import addresses
from approvals.operations import database_role, heartbeat, task_leases
from approvals.operations.models import ScheduledTask
from approvals.operations.tasks import delete_old_rate_counts
from approvals.oversight import indexing
from approvals.oversight.tasks import erase_expired_proposals
from approvals.previews.models import Preview
from approvals.site.celery import app
from approvals.site.worker.schedule import SCHEDULE
from audit import checkpoints, state
from tests.operations.support import countersign, running
from tests.previews.test_previews import attach, picture
from tests.support.clients import ok
from tests.support.demo import eventually, free_port

HOUR = timedelta(hours=1)


@pytest.fixture
def webhook(agent, target):
    state.path(addresses.FILE).write_text("allow_private: [127.0.0.1]")
    ok(agent.post("/webhooks", {"url": target.url}), 201)
    checkpoints.advance()  # a worker starts only on a data folder that has been used


@pytest.fixture
def redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        yield f"redis://127.0.0.1:{port}"
        server.terminate()


def last_ran(task, ago):
    ScheduledTask.objects.create(name=task.name, argument="", last_run_at=Now() - ago)
    return ScheduledTask.objects.filter(name=task.name)


def has_ended(row):
    return row.filter(leased_until=None).exclude(message_id="").exists()


def test_a_restricted_worker_runs_what_is_overdue_and_a_stuck_queue_holds_up_no_other(
    agent, target, webhook, maintenance
):
    maintenance.execute("CREATE ROLE restricted_worker LOGIN")
    database_role.grant("restricted_worker")
    url = settings.DATABASE_URL.replace("countersign@", "restricted_worker@")
    attach(agent, picture("PNG", (20, 10)))
    retention = last_ran(erase_expired_proposals, HOUR)
    stuck = last_ran(delete_old_rate_counts, HOUR)

    with psycopg.connect(settings.DATABASE_URL) as blocker:
        blocker.execute("LOCK operations_tally")
        with running("worker", DATABASE_URL=url):
            sent = eventually(lambda: stuck.exclude(leased_until=None).first())
            eventually(lambda: target.orders and Preview.objects.get().length and indexing.indexed_size())
            eventually(lambda: has_ended(retention))
            eventually(lambda: stuck.get().leased_until > sent.leased_until)
            assert stuck.get().message_id == sent.message_id

            blocker.rollback()
            eventually(lambda: has_ended(stuck))


def test_a_worker_on_redis_keeps_to_the_queues_that_it_is_given(agent, target, webhook, redis):
    attach(agent, picture("PNG", (20, 10)))
    retention = last_ran(erase_expired_proposals, HOUR)
    state.path(heartbeat.FILE).unlink(missing_ok=True)
    with running("worker", "--queues=webhooks,retention", CELERY_BROKER_URL=redis):
        eventually(lambda: target.orders and has_ended(retention))
    assert Preview.objects.get().attempts == 0
    assert not ScheduledTask.objects.filter(name__contains="preview").exists()
    assert heartbeat.is_late()  # nothing is being executed


def test_an_unknown_queue_is_refused():
    refused = countersign("worker", "--queues=webhooks,mail")
    assert refused.returncode == 2
    assert "there is no queue 'mail'; choose from execution, webhooks" in refused.stderr


def test_every_task_is_scheduled_once_on_a_queue_that_workers_read():
    tasks = [name for name in app.tasks if name.startswith("approvals.")]
    assert sorted(each.task.name for each in SCHEDULE) == sorted(tasks)
    assert {each.queue for each in SCHEDULE} | {queues.EXECUTION} == set(queues.BY_NAME.values())


def test_a_periodic_task_is_sent_once_an_interval_and_again_if_it_is_lost(unfounded):
    rows = ScheduledTask.objects.all()
    assert not task_leases.take_if_due("task", HOUR)
    rows.update(last_run_at=Now() - HOUR)
    assert task_leases.take_if_due("task", HOUR)
    rows.update(last_run_at=Now() - 5 * HOUR)
    assert not task_leases.take_if_due("task", HOUR)  # it is still running

    rows.update(last_run_at=Now(), leased_until=Now())
    again = task_leases.take_if_due("task", HOUR)
    assert again
    task_leases.release([again])
    assert not task_leases.take_if_due("task", HOUR)
    rows.update(last_run_at=Now() + 24 * HOUR)  # the clock was set back
    assert task_leases.take_if_due("task", HOUR)


def test_a_task_is_in_flight_once_for_each_argument(unfounded):
    first = task_leases.take_for_argument("task", "a")
    assert first
    assert task_leases.take_for_argument("task", "b")
    assert not task_leases.take_for_argument("task", "a")
    task_leases.release([first])
    assert [row.argument for row in ScheduledTask.objects.all()] == ["b"]
    ScheduledTask.objects.update(leased_until=Now())
    assert task_leases.take_for_argument("task", "b")
