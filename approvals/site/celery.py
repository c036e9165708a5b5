"""Celery carries one message, "wake up". The database row is the job, so a lost message loses nothing."""

import logging
import threading
import time
from typing import Any

from celery import Celery
from django.conf import settings

logger = logging.getLogger(__name__)

WAKE = "countersign.wake"
_GAP_SECONDS = 0.03  # between messages, each of which costs as much as several proposals


def _postgres_as_broker() -> dict[str, Any]:
    from pgmq.base import PGMQConfig

    # pgmq would rebuild the address, unquoted, with defaults of its own and without sslmode or any other option.
    PGMQConfig.dsn = property(lambda _: settings.DATABASE_URL)  # type: ignore[method-assign,assignment]
    return {
        "broker_url": "pgmq://conn_string",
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


app = Celery("countersign", fixups=[])
app.conf.update(
    {"broker_url": settings.BROKER_URL} if settings.BROKER_URL else _postgres_as_broker(),
    task_default_queue="countersign",
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=10,
)


class Waker:
    """Publishes from a thread of its own, so that no request waits for the broker and a burst is one message."""

    def __init__(self) -> None:
        self._wanted = threading.Event()
        threading.Thread(target=self._publish, name="waker", daemon=True).start()

    def __call__(self, **_: Any) -> None:
        self._wanted.set()

    def _publish(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                # Declaring the queue would LISTEN here too, and a listener that never reads fills PostgreSQL's queue.
                app.send_task(WAKE, ignore_result=True, declare=[])
                time.sleep(_GAP_SECONDS)
            except Exception as error:
                logger.warning("The broker took no message, so the worker's sweep will find the work: %s", error)
                time.sleep(1)
