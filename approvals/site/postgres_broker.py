"""PostgreSQL as Celery's broker: kombu's pgmq transport, made cheap for a worker with many queues."""

from contextlib import AbstractContextManager, suppress
from queue import Empty
from typing import Any

import psycopg
from django.conf import settings
from kombu.transport import pgmq
from pgmq.base import PGMQConfig

from approvals.operations import queries

# pgmq would rebuild the address, unquoted, with defaults of its own and without sslmode or any other option.
PGMQConfig.dsn = property(lambda _: settings.DATABASE_URL)  # type: ignore[method-assign,assignment]


class Channel(pgmq.Channel):
    def _new_queue(self, queue: str, **_: Any) -> None:
        """Whichever role runs the worker makes its queues, since only their owner can listen to them."""
        with self._connection() as connection:
            queries.create_broker_queue(connection, self._queue_name(queue))

    def _poll(self, cycle: Any, callback: Any, timeout: float | None = None) -> None:
        """Asks once which queues have messages, where kombu would read each queue after every message."""
        by_table = {self._queue_name(queue): queue for queue in self._active_queues}
        with self._connection() as connection:
            waiting = queries.broker_queues_with_messages(connection, by_table)
        if not waiting:
            raise Empty
        for name in waiting:
            with suppress(Empty):  # another worker was quicker
                self._get_bulk(by_table[name], timeout=timeout)  # type: ignore[no-untyped-call]

    def _connection(self) -> AbstractContextManager[psycopg.Connection]:
        assert self.pgmq.pool
        return self.pgmq.pool.connection()


class Transport(pgmq.Transport):
    Channel = Channel
