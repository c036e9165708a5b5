"""The console's metrics, in Prometheus's text format. Every web process gives the same answer."""

import shutil
from datetime import datetime
from functools import partial

from django.conf import settings
from django.db.models import Count, Min
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals.core import disk_space
from approvals.identity import directory
from approvals.operations import broker, heartbeat, queries, stopped_queues
from approvals.proposals import set_aside
from approvals.proposals.models import Proposal
from audit import stores, tree
from audit.models import Alarm
from audit.proof.statuses import FINAL, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OPEN = sorted(set(Status) - FINAL)


def exposition() -> bytes:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()  # of this moment alone: the database and the data folder hold the figures
    gauge = partial(Gauge, namespace="countersign", registry=registry)
    counts = gauge("proposals", "Open proposals.", ["status"])
    ages = gauge(
        "queue_age_seconds", "The longest wait in each status, from the execution date if that is later.", ["status"]
    )
    for status, (count, since) in _open_by_status().items():
        counts.labels(status).set(count)
        ages.labels(status).set(_age(since))
    stopped = stopped_queues.find()
    gauge("queues_stopped", "Queues whose work has been due for over a minute.").set(len(stopped))
    waits = gauge("queue_stopped_seconds", "How long each of those has had work that is due.", ["queue"])
    for queue, wait in stopped.items():
        waits.labels(queue).set(wait.total_seconds())
    gauge("set_aside", "Proposals that a queue passes over, as they raised an error.").set(set_aside.current().count())
    gauge("checkpoint_lag_seconds", "The age of the oldest entry that waits for a checkpoint.").set(checkpoint_lag())
    gauge("worker_heartbeat_age_seconds", "Since any worker last showed life.").set(heartbeat.age())
    gauge("state_store_up", "Whether the state store answers.").set(_state_store_answers())
    gauge("broker_up", "Whether the broker takes a connection.").set(broker.is_reachable())
    gauge("database_full", "Whether a write found no room in the last minute.").set(
        disk_space.database_was_recently_full()
    )
    gauge("log_entries", "The size of the log.").set(tree.size())
    gauge("alarms", "Alarms that have not been cleared.").set(Alarm.objects.count())
    gauge("freezes", "Freezes in force.").set(len(directory.current().freezes))
    gauge("data_folder_free_bytes", "Room in the data folder.").set(shutil.disk_usage(settings.DATA_DIR).free)
    return generate_latest(registry)


def checkpoint_lag() -> float:
    return _age(queries.oldest_unsigned_entry_time())


def _state_store_answers() -> bool:
    try:
        stores.current().written_at(heartbeat.FILE)
    except stores.StoreUnavailable:
        return False
    return True


def _open_by_status() -> dict[str, tuple[int, datetime | None]]:
    still_open = Proposal.objects.filter(status__in=_OPEN).values_list("status")
    found = {
        status: (count, since)
        for status, count, since in still_open.annotate(n=Count("*"), since=Min(Greatest("changed_at", "due_at")))
    }
    return {status: found.get(status, (0, None)) for status in _OPEN}


def _age(since: datetime | None) -> float:
    return max((timezone.now() - since).total_seconds(), 0) if since else 0
