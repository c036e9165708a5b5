"""Gives each agent a share of a web process, so that one which floods it waits for itself and not the others for it.

An agent that has the process to itself may use nearly all of it. While an agent that asks for little is active too, one
that asks for more than its share has only that many requests served at a time. Agents are told apart by their tokens.
Use all of this from one event loop.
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

    def __bool__(self) -> bool:
        self._forget_old()
        return bool(self._added_at)

    def _forget_old(self) -> None:
        oldest = time.monotonic() - ACTIVE_FOR_SECONDS
        while self._added_at and next(iter(self._added_at.values())) < oldest:
            self._added_at.popitem(last=False)


class Activity:
    """Who has lately asked for more than a share of some handler, and who has not."""

    def __init__(self) -> None:
        self._heavy, self._light = _Recent(), _Recent()

    def note_served(self, caller: bytes) -> None:
        if caller not in self._heavy:
            self._light.add(caller)

    def note_over_share(self, caller: bytes) -> None:
        self._heavy.add(caller)
        self._light.discard(caller)

    @property
    def has_light_callers(self) -> bool:
        return bool(self._light)


class SharedHandler:
    """Stands in front of a handler. `share` and `alone` are how many of one caller's requests it gets at a time."""

    def __init__(self, handler: AsyncHandler, activity: Activity, *, share: int, alone: float) -> None:
        self._handler, self._activity, self._share, self._alone = handler, activity, share, alone
        self._running = Counter[bytes]()
        self._waiting: dict[bytes, deque[asyncio.Future[None]]] = {}

    async def __call__(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        caller = header(scope, b"authorization")
        if self._running[caller] >= self._share:
            self._activity.note_over_share(caller)
        if self._has_room(caller) and caller not in self._waiting:
            self._running[caller] += 1
        elif not await self._wait_for_turn(caller):
            detail = "Too many of your requests are waiting. Send fewer at once."
            return problems.response(exceptions.TooManyRequests("too_many_requests", detail, retry_after=2))
        try:
            response = await self._handler(scope, body)
            if response.status_code != exceptions.Unauthenticated.status:  # so that no stranger slows an agent
                self._activity.note_served(caller)
            return response
        finally:
            self._release(caller)

    def _has_room(self, caller: bytes) -> bool:
        running = self._running[caller]
        return running < self._share or (running < self._alone and not self._activity.has_light_callers)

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
            self._activity.note_over_share(caller)
        else:
            self._waiting.pop(caller, None)
        if not self._running[caller]:
            del self._running[caller]
