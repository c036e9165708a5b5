"""Gives each agent a share of a web process, so that one which floods it waits for itself and not the others for it.

An agent that has the process to itself may use nearly all of it. While another is active too, it has only its share of
requests served at a time. Agents that all flood are left to it, as large batches serve them best. Each token
counts as an agent. Use all of this from one event loop.
"""

import asyncio
import time
from collections import Counter, OrderedDict, deque
from typing import IO

from django.http import HttpResponseBase

from approvals.core import exceptions, problems
from approvals.site.handlers import AsyncHandler
from approvals.site.serving import Message, header

ACTIVE_FOR_SECONDS = 2
MAX_WAIT_SECONDS = 30
FLOOD_REQUESTS = 100  # open at once. Well above a share, as a modest agent's requests pile up during a stall.
_DEMANDING_SHARES = 8
_LARGE_BODY_BYTES = 16 * 1024


class _Recent:
    """The callers that were added in the last few seconds."""

    def __init__(self) -> None:
        self._added_at = OrderedDict[bytes, float]()

    def add(self, caller: bytes) -> None:
        self._added_at[caller] = time.monotonic()
        self._added_at.move_to_end(caller)
        self._forget_old()

    def discard(self, caller: bytes) -> None:
        self._added_at.pop(caller, None)

    def __contains__(self, caller: bytes) -> bool:
        self._forget_old()
        return caller in self._added_at

    def has_other_than(self, caller: bytes) -> bool:
        self._forget_old()
        return len(self._added_at) > (caller in self._added_at)

    def _forget_old(self) -> None:
        oldest = time.monotonic() - ACTIVE_FOR_SECONDS
        while self._added_at and next(iter(self._added_at.values())) < oldest:
            self._added_at.popitem(last=False)


class Activity:
    """Who has been active lately, at any handler."""

    def __init__(self) -> None:
        self._flooding, self._modest = _Recent(), _Recent()

    def note_served(self, caller: bytes) -> None:
        if caller not in self._flooding:
            self._modest.add(caller)

    def note_flood(self, caller: bytes) -> None:
        self._flooding.add(caller)
        self._modest.discard(caller)

    def must_share(self, caller: bytes) -> bool:
        return self._modest.has_other_than(caller)


class SharedHandler:
    """Stands in front of a handler. `share` and `alone` are how many of one caller's requests it gets at a time.

    Where requests are served in batches, `apart` takes those that are likely to be slow, to keep them out of others'.
    """

    def __init__(
        self, handler: AsyncHandler, activity: Activity, *, share: int, alone: float, apart: AsyncHandler | None = None
    ) -> None:
        self._handler, self._apart = handler, apart or handler
        self._activity, self._share, self._alone = activity, share, alone
        self._running = Counter[bytes]()
        self._waiting: dict[bytes, deque[asyncio.Future[None]]] = {}
        self._demanding = _Recent()  # they went far past their share, or sent what failed its checks

    async def __call__(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        caller = header(scope, b"authorization")
        self._note_demand(caller)
        if self._has_room(caller) and caller not in self._waiting:
            self._running[caller] += 1
        elif not await self._wait_for_turn(caller):
            detail = "Too many of your requests are waiting. Send fewer at once."
            return problems.response(exceptions.TooManyRequests("too_many_requests", detail, retry_after=2))
        try:
            response = await self._handler_for(caller, scope)(scope, body)
            if response.status_code == exceptions.InvalidInput.status:
                self._demanding.add(caller)
            if response.status_code != exceptions.Unauthenticated.status:  # so that no stranger slows an agent
                self._activity.note_served(caller)
            return response
        finally:
            self._release(caller)

    def _note_demand(self, caller: bytes) -> None:
        open_requests = self._running[caller] + len(self._waiting.get(caller, ()))
        if open_requests >= _DEMANDING_SHARES * self._share:
            self._demanding.add(caller)
        if open_requests >= FLOOD_REQUESTS:
            self._activity.note_flood(caller)

    def _handler_for(self, caller: bytes, scope: Message) -> AsyncHandler:
        if not self._activity.must_share(caller):
            return self._handler
        is_large = int(header(scope, b"content-length") or 0) > _LARGE_BODY_BYTES
        return self._apart if is_large or caller in self._demanding else self._handler

    def _has_room(self, caller: bytes) -> bool:
        running = self._running[caller]
        return running < self._share or (running < self._alone and not self._activity.must_share(caller))

    async def _wait_for_turn(self, caller: bytes) -> bool:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, deque()).append(turn)
        try:
            await asyncio.wait([turn], timeout=MAX_WAIT_SECONDS)
        except asyncio.CancelledError:
            if not turn.cancel():  # its turn had just come
                self._release(caller)
            raise
        return not turn.cancel()

    def _release(self, caller: bytes) -> None:
        self._running[caller] -= 1
        waiting = self._waiting.get(caller)
        while waiting and self._has_room(caller):
            if not (turn := waiting.popleft()).done():
                self._running[caller] += 1
                turn.set_result(None)
        if waiting:
            self._note_demand(caller)
        else:
            self._waiting.pop(caller, None)
        if not self._running[caller]:
            del self._running[caller]
