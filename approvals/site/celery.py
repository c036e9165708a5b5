"""Celery carries one message, "wake up". The database row is the job, so a lost message loses nothing."""

import logging
import os
import threading
import time
from typing import Any

from celery import Celery
from django.conf import settings
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

logger = logging.getLogger(__name__)

WAKE = "countersign.wake"
_GAP_SECONDS = 0.03  # between messages, each of which costs as much as several proposals


def _postgres_as_broker() -> dict[str, Any]:
    given = conninfo_to_dict(settings.DATABASE_URL)
    # pgmq keeps the address and drops every other option, sslmode among them; libpq still reads the environment.
    for option in pq.Conninfo.get_defaults():
        if option.envvar and (name := option.keyword.decode()) in given:
            os.environ[option.envvar.decode()] = str(given[name])
        elif option.val and option.keyword in (b"host", b"port", b"user", b"password"):
            given[option.keyword.decode()] = option.val.decode()
    return {
        "broker_url": "pgmq://conn_string",
        "broker_transport_options": {
            "conn_string": make_conninfo("", **given),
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
                app.send_task(WAKE, ignore_result=True)
                time.sleep(_GAP_SECONDS)
            except Exception as error:
                logger.warning("The broker took no message, so the worker's sweep will find the work: %s", error)
                time.sleep(1)
