"""Keeps one message in flight for each scheduled task, however many workers there are.

Whoever sends the message takes a lease. The worker that receives it renews the lease until the task ends. If the
message or that worker is lost, the lease runs out and the task is sent again. All times are the database's.
"""

from collections.abc import Collection
from datetime import timedelta
from uuid import uuid4

from django.db.models import Q
from django.db.models.functions import Now

from approvals.operations import queries
from approvals.operations.models import ScheduledTask

LEASE = timedelta(seconds=10)


def take_if_due(name: str, interval: timedelta) -> str | None:
    """The id for the message, if the task is to be sent now. A task that is new first waits for one interval."""
    message_id = str(uuid4())
    return message_id if queries.lease_due_task(name, interval, message_id, LEASE) else None


def take_for_argument(name: str, argument: str) -> str | None:
    """The id for the message, unless the task is already queued or running with this argument."""
    message_id = str(uuid4())
    return message_id if queries.lease_task_for_argument(name, argument, message_id, LEASE) else None


def renew(message_ids: Collection[str]) -> None:
    leased = ScheduledTask.objects.filter(message_id__in=message_ids, leased_until__isnull=False)
    leased.update(leased_until=Now() + LEASE)


def release(message_ids: Collection[str]) -> None:
    ended = Q(message_id__in=message_ids)
    ScheduledTask.objects.filter(ended, argument="").update(leased_until=None)
    ScheduledTask.objects.filter(ended | Q(leased_until__lt=Now())).exclude(argument="").delete()
