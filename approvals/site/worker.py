"""The worker process: Celery, a lane for each executor, and the chores that go by the clock."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django import db
from django.conf import settings
from django.core.management import call_command
from django.utils.module_loading import autodiscover_modules

from approvals.control import apply_changes
from approvals.core import chores
from approvals.execution import gate, restore
from approvals.execution.executors.base import Executor
from approvals.execution.pool import ExecutorPool
from approvals.identity import authority, challenges
from approvals.proposals import expiry
from approvals.proposals.transaction import work_arrived
from approvals.review import authorize
from approvals.site.celery import WAKE, app
from audit import alarms, checkpoints, log, sql, tree

logger = logging.getLogger(__name__)

_LAST_CALLS_SECONDS = 20


def _sequence() -> None:
    while tree.has_pending():
        checkpoints.advance()
        time.sleep(0.2)


def _forget() -> None:
    challenges.delete_expired()
    call_command("clearsessions")


chores.every(0.25, _sequence)
chores.every(
    0.5, apply_changes.apply_authorized, expiry.expire_overdue, gate.mark_unreported, authorize.authorize_funded
)
chores.every(30, authority.verify_seals)
chores.every(600, _forget)


def _guarded(step: Callable[[], object]) -> None:
    """No failure ends a loop: whatever was not done is still in the database for the next round."""
    try:
        step()
        log.record_alarms()
    except (db.OperationalError, db.InterfaceError) as error:
        logger.warning("The database is not answering: %s", str(error).partition("\n")[0])
        db.connection.close()
        time.sleep(0.5)
    except alarms.Tampered:
        time.sleep(1)
    except Exception:
        logger.exception("%s failed", step)
        db.connection.close()
        time.sleep(1)


class Worker:
    def __init__(self, executors: Mapping[str, Executor]) -> None:
        self._lanes = [ExecutorPool(name, executor) for name, executor in executors.items()]
        chores.every(1, restore.freeze_if_restored, partial(restore.look_up_open_proposals, executors))
        self._stopping = threading.Event()
        self._drivers = [threading.Thread(target=partial(self._drive, lane), daemon=True) for lane in self._lanes]

    def run(self, on_ready: Callable[[], None]) -> None:
        @app.task(name=WAKE)
        def wake() -> None:
            self.wake()

        work_arrived.connect(self.wake)
        signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Django's
        warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle as root; messages are JSON
        _guarded(restore.freeze_if_restored)
        if not settings.BROKER_URL:  # Celery would make a logged queue, and a wake-up need not wait for the disk
            _guarded(partial(sql.rows, "SELECT pgmq.create_unlogged('countersign')"))
        for driver in self._drivers:
            driver.start()
        autodiscover_modules("chores")
        for chore in chores.CHORES:
            threading.Thread(target=self._repeat, args=(chore,), daemon=True).start()
        try:
            app.Worker(
                pool="solo", quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True
            ).start()
        finally:
            self._stopping.set()
            self.wake()
            for driver in self._drivers:
                driver.join(_LAST_CALLS_SECONDS)

    def wake(self, **_: Any) -> None:
        for lane in self._lanes:
            lane.wake()

    def _drive(self, lane: ExecutorPool) -> None:
        while not self._stopping.is_set():
            _guarded(lane.run_once)
            lane.wait()
        while lane.open_calls:
            lane.wait()
            _guarded(lane.record_answers)

    def _repeat(self, chore: chores.Chore) -> None:
        while not self._stopping.wait(chore.seconds):
            for step in chore.steps:
                _guarded(step)
