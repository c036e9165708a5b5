"""Finds the queues whose work is due and is not being done, whether or not the worker still shows life."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from approvals.actions import gateway_call, sepa
from approvals.execution import queries as execution
from approvals.execution.models import Dispatch
from approvals.proposals import set_aside
from approvals.proposals.models import CONSOLE, Proposal, Queue
from audit.models import Alarm
from audit.proof.statuses import FINAL, UNSENT, Status
from audit.proof.targets import PERMISSION

STOPPED_AFTER = timedelta(minutes=1)
_OPEN = sorted(set(Status) - FINAL)


def find() -> dict[str, timedelta]:
    """By the name of each such queue, how long its oldest work has waited."""
    now = timezone.now()
    waits = {name: now - since for name, since in _oldest_work(now) if since}
    return {name: wait for name, wait in waits.items() if wait > STOPPED_AFTER}


def _oldest_work(now: datetime) -> Iterator[tuple[str, datetime | None]]:
    workable = Proposal.objects.exclude(id__in=Alarm.objects.values("subject"))
    workable = workable.exclude(id__in=set_aside.current().values("proposal"))
    yield Queue.EXPIRE.value, _earliest(workable.filter(status__in=sorted(UNSENT)), "expires_at")
    changes = workable.filter(status=Status.AUTHORIZED, executor=CONSOLE)
    yield Queue.APPLY.value, _earliest(changes.exclude(action=PERMISSION), "changed_at")  # a freeze holds those back

    by_worker = workable.filter(status=Status.AUTHORIZED).exclude(executor__in=("", CONSOLE, sepa.EXECUTOR))
    for executor, action in by_worker.values_list("executor", "action").distinct():
        for first in execution.ready_to_send(executor, 1, awaited=action.startswith(gateway_call.PREFIX)):
            if not _has_sent_since(executor, now - STOPPED_AFTER):  # or else it is a backlog, which moves
                yield f"{Queue.SEND.value}:{executor}", max(first.changed_at, first.due_at)

    due = Dispatch.objects.filter(due_at__lte=now, proposal__in=workable).values_list("executor")
    for executor, since in due.annotate(since=Min("due_at")):
        yield f"{Queue.FOLLOW_UP.value}:{executor or 'gate'}", since


def _earliest(proposals: QuerySet[Proposal], field: str) -> datetime | None:
    return proposals.order_by(field).values_list(field, flat=True).first()


def _has_sent_since(executor: str, time: datetime) -> bool:
    indexed = Q(status__in=_OPEN) | Q(status__in=sorted(FINAL))  # each half has an index on `changed_at`
    return Proposal.objects.filter(indexed, changed_at__gte=time, sent_at__gte=time, executor=executor).exists()
