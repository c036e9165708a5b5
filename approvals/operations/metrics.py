"""The console's vital signs, in Prometheus's text format. Every web process gives the same answer."""

import shutil
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals.identity import roster
from approvals.operations import heartbeat
from approvals.proposals.models import Proposal
from audit import sql, tree
from audit.models import Alarm
from audit.proof.statuses import FINAL, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OPEN = sorted(set(Status) - FINAL)
_OLDEST_UNSIGNED = """
    SELECT time FROM audit_entry
    WHERE id = (SELECT split_part(entries, ' ', 1)::bigint FROM audit_pending ORDER BY id LIMIT 1)
"""


def exposition() -> str:
    return "".join(
        f"# HELP countersign_{name} {meaning}\n# TYPE countersign_{name} gauge\n"
        + "".join(f"countersign_{name}{labels} {value}\n".replace(" inf", " +Inf") for labels, value in values.items())
        for name, meaning, values in _gauges()
    )


def checkpoint_lag() -> float:
    return max((_age(time) for (time,) in sql.rows(_OLDEST_UNSIGNED)), default=0)


def _gauges() -> Iterator[tuple[str, str, dict[str, float]]]:
    still_open = Proposal.objects.filter(status__in=_OPEN).values_list("status")
    found = {
        status: (count, since)
        for status, count, since in still_open.annotate(n=Count("*"), since=Min(Greatest("changed_at", "due_at")))
    }
    queues = {f'{{status="{status}"}}': found.get(status, (0, None)) for status in _OPEN}
    yield "proposals", "Open proposals.", {label: count for label, (count, _) in queues.items()}
    ages = {label: _age(since) for label, (_, since) in queues.items()}
    yield "queue_age_seconds", "The longest wait in each status, from the execution date if that is later.", ages
    yield "checkpoint_lag_seconds", "The age of the oldest entry that waits for a checkpoint.", {"": checkpoint_lag()}
    yield "worker_heartbeat_age_seconds", "Since any worker last showed life.", {"": heartbeat.age()}
    yield "log_entries", "The size of the log.", {"": tree.size()}
    yield "alarms", "Alarms that have not been cleared.", {"": Alarm.objects.count()}
    yield "freezes", "Freezes in force.", {"": len(roster.current().freezes)}
    yield "data_folder_free_bytes", "Room in the data folder.", {"": shutil.disk_usage(settings.DATA_DIR).free}


def _age(since: datetime | None) -> float:
    return max((timezone.now() - since).total_seconds(), 0) if since else 0
