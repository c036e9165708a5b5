"""The Celery application. The database row is the job and a message only points to it, so a lost one loses nothing."""

import logging
import threading
import time
from typing import Any

from celery import Celery
from django.conf import settings

from approvals.core import queues

logger = logging.getLogger(__name__)

WAKE = "countersign.wake"
_GAP_SECONDS = 0.03  # between messages, each of which costs as much as several proposals


_POSTGRES_AS_BROKER = {
    "broker_url": "pgmq://conn_string",
    "broker_transport": "approvals.site.postgres_broker:Transport",
    "broker_transport_options": {
        "conn_string": "unused",
        "init_extension": False,
        "use_notify": True,
        "wait_time_seconds": 0,
        "notify_throttle_interval_ms": 0,
        "pool_size": 1,
        "pool_timeout": 2,
    },
}

app = Celery("countersign", fixups=[], task_cls="approvals.site.worker.pool:LoggedTask")
app.set_default()  # for every thread
app.conf.update(
    {"broker_url": settings.BROKER_URL} if settings.BROKER_URL else _POSTGRES_AS_BROKER,
    task_default_queue=queues.EXECUTION,
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=0,  # no limit, which one queue could use up; leases keep the messages few
)


class Waker:
    """Publishes from a thread of its own, so that no request waits for the broker and a burst is one message."""

    def __init__(self) -> None:
        self._requested = threading.Event()
        threading.Thread(target=self._publish, name="waker", daemon=True).start()

    def __call__(self, **_: Any) -> None:
        self._requested.set()

    def _publish(self) -> None:
        while self._requested.wait():
            self._requested.clear()
            try:
                app.send_task(WAKE, ignore_result=True, declare=[])  # workers make the queues
                time.sleep(_GAP_SECONDS)
            except Exception as error:
                logger.warning("The broker took no message, so the worker's sweep will find the work: %s", error)
                time.sleep(1)
