"""Runs Celery's tasks in threads, with a separate limit for each queue. Celery's own pools have one limit for all."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from celery import Task
from celery.concurrency.base import BasePool, apply_target
from django import db

from approvals.core import queues
from approvals.site.worker.failures import run_logging_failure


class LoggedTask(Task):  # type: ignore[type-arg]
    """Logs its own failure. Celery would log the exception's message, which can quote a proposal."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        run_logging_failure(partial(self.run, *args, **kwargs), self.name)


class QueuePool(BasePool):
    body_can_be_buffer = True
    signal_safe = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._slots = {
            queue: threading.Semaphore(queues.CONCURRENCY.get(queue, 1)) for queue in queues.BY_NAME.values()
        }
        # Message ids, for beat to renew and release their leases.
        self.unfinished: set[str] = set()
        self.finished: set[str] = set()

    def on_apply(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        callback: Callable[..., Any],
        accept_callback: Callable[..., Any],
        **_: Any,
    ) -> None:
        name, message_id, request = args[:3]
        queue = request["delivery_info"]["routing_key"]
        accept_callback(os.getpid(), time.monotonic())  # acknowledges it: the lease brings back a task that is lost
        run = partial(apply_target, target, args, kwargs, callback)
        if queue == queues.EXECUTION:  # it only sets an event
            run()
        else:
            self.unfinished.add(message_id)
            threading.Thread(target=self._run, args=(run, queue, message_id), name=name, daemon=True).start()

    def _run(self, run: Callable[[], object], queue: str, message_id: str) -> None:
        with self._slots[queue]:
            try:
                run()
            finally:
                self.finished.add(message_id)
                self.unfinished.discard(message_id)
                db.connection.close()
