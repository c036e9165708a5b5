"""What a worker does for a gateway beside sending its calls."""

import logging
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

import psycopg
from django import db
from django.conf import settings

from approvals.execution.executors.base import Executor
from approvals.execution.pool import ExecutorPool
from approvals.gateway import calls, queries, tools
from approvals.gateway.upstream.base import NoReply

if TYPE_CHECKING:  # importing the SDK takes a second, which a worker with no gateway is spared
    from approvals.execution.executors.mcp import McpExecutor

logger = logging.getLogger(__name__)

EVERY_SECONDS = 10


class Watcher:
    """Keeps the record of which tools one server offers."""

    def __init__(self, name: str, executor: Executor) -> None:
        self._name, self.executor = name, cast("McpExecutor", executor)
        self._saved: object = None

    def run_once(self) -> None:
        sessions, problem = self.executor.sessions, ""
        calls.expire_unawaited(self._name)
        try:
            sessions.refresh()
        except NoReply as error:
            problem = self.executor.describe_problem(error)
        sessions.tools_changed.clear()
        if (found := (sessions.definitions, problem)) != self._saved:
            if problem:
                logger.warning("The MCP server %s cannot be used. %s", self._name, problem)
            tools.save_offer(self._name, *found)
            self._saved = found

    def wait(self) -> None:
        self.executor.sessions.tools_changed.wait(EVERY_SECONDS)


def wake_on_calls(pools: Mapping[str, ExecutorPool], stopping: threading.Event) -> None:
    """Returns when the worker stops or the connection breaks. A pool's own sweep finds what it was not told of."""
    with (
        db.connection.wrap_database_errors,
        psycopg.connect(settings.DATABASE_URL, autocommit=True, connect_timeout=5, keepalives_idle=10) as connection,
    ):
        queries.listen_for_calls(connection)
        while not stopping.is_set():
            for notification in connection.notifies(timeout=EVERY_SECONDS):
                if pool := pools.get(notification.payload):
                    pool.wake()
