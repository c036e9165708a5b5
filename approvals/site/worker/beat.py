"""Celery's beat. Every worker runs one for its own queues, and leases in PostgreSQL decide which of them sends a task.

So no process is special, and nothing is sent to a queue that has no worker.
"""

import logging
import time
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from celery import Celery
from celery.beat import ScheduleEntry, Scheduler

from approvals.operations import task_leases
from approvals.site.worker.failures import run_logging_failure
from approvals.site.worker.pool import QueuePool
from approvals.site.worker.schedule import SCHEDULE, Periodic

logger = logging.getLogger(__name__)

_MAX_SECONDS_BETWEEN_CHECKS = 10  # of whether a task is due
_RENEW_EVERY_SECONDS = 2
_MIN_SLEEP_SECONDS = 0.015  # Celery wakes 10 ms before each entry is due, and would spin until then
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class DatabaseScheduler(Scheduler):
    def __init__(self, app: Celery, queues: Collection[str], pool: QueuePool) -> None:
        self._periodic = {each.task.name: each for each in SCHEDULE if each.queue in queues}
        self._pool = pool
        self._next_renewal = 0.0
        super().__init__(app, max_interval=1)

    def setup_schedule(self) -> None:
        """Beat's own entries say only when to ask the database, which knows when each task last ran."""
        for name, periodic in self._periodic.items():
            self.add(name=name, task=name, schedule=_seconds_between_checks(periodic), last_run_at=_LONG_AGO)

    def run_forever(self) -> None:
        while True:
            run_logging_failure(self.update_leases)
            time.sleep(max(self.tick(), _MIN_SLEEP_SECONDS))

    def update_leases(self) -> None:
        if finished := self._pool.finished.copy():
            task_leases.release(finished)
            self._pool.finished.difference_update(finished)
        if time.monotonic() >= self._next_renewal and (unfinished := self._pool.unfinished.copy()):
            task_leases.renew(unfinished)
            self._next_renewal = time.monotonic() + _RENEW_EVERY_SECONDS

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        run_logging_failure(partial(self.send_if_due, self._periodic[entry.name]), f"Scheduling {entry.name}")

    @property
    def producer(self) -> None:  # type: ignore[override]
        """None of its own, for which beat would wait as long as the broker is down, and renew no lease."""

    def send_if_due(self, periodic: Periodic) -> None:
        name = periodic.task.name
        if periodic.only_if and not periodic.only_if():
            return
        if periodic.for_each:
            for argument in periodic.for_each():
                if message_id := task_leases.take_for_argument(name, argument):
                    _send(periodic, message_id, argument)
            return
        # The check that is nearest to the due time counts, even if it is a little early.
        interval = timedelta(seconds=periodic.seconds - _seconds_between_checks(periodic) / 2)
        if message_id := task_leases.take_if_due(name, interval):
            _send(periodic, message_id)


def _seconds_between_checks(periodic: Periodic) -> float:
    return min(periodic.seconds, _MAX_SECONDS_BETWEEN_CHECKS)


def _send(periodic: Periodic, message_id: str, *arguments: str) -> None:
    try:
        periodic.task.apply_async(arguments, task_id=message_id, queue=periodic.queue, declare=[])
    except Exception as error:
        logger.warning("The broker took no message, so %s waits: %s", periodic.task.name, error)
