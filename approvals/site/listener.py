"""One LISTEN connection tells every parked request in this process of its proposal's changes."""

import asyncio
import logging
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress

import psycopg
from django.conf import settings

logger = logging.getLogger(__name__)

CHANNEL = "proposal_status"  # a trigger sends "ID STATUS"
_MISSED = ""  # stands for any status: notifications may have been lost


class Watch:
    """Begins before a proposal is read, so that a change just after the read is not missed."""

    def __init__(self) -> None:
        self._statuses: list[str] = []
        self._notified = asyncio.Event()

    def tell(self, status: str) -> None:
        self._statuses.append(status)
        self._notified.set()

    async def wait(self, awaited: Container[str], deadline: float) -> list[str]:
        """Returns what it was told since it last waited."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while not any(status == _MISSED or status in awaited for status in self._statuses):
                    self._notified.clear()
                    await self._notified.wait()
        told, self._statuses = self._statuses, []
        return told


class Listener:
    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}

    @contextmanager
    def watch(self, proposal: str, watch: Watch | None = None) -> Iterator[Watch]:
        watch = watch or Watch()
        watches = self._watches.setdefault(proposal, set())
        watches.add(watch)
        try:
            yield watch
        finally:
            watches.remove(watch)
            if not watches:
                del self._watches[proposal]

    def wake_all(self) -> None:
        for watches in self._watches.values():
            for watch in watches:
                watch.tell(_MISSED)

    async def run(self) -> None:
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(
                    settings.DATABASE_URL, autocommit=True, connect_timeout=5, keepalives_idle=10
                ) as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    self.wake_all()
                    async for notification in connection.notifies():
                        proposal, _, status = notification.payload.partition(" ")
                        for watch in self._watches.get(proposal, ()):
                            watch.tell(status)
            except psycopg.Error as error:
                logger.warning("Waiting agents cannot be woken: %s", str(error).partition("\n")[0])
                await asyncio.sleep(0.5)
