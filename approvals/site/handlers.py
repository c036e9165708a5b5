"""The threads in which Django runs, and the queues in front of them."""

import asyncio
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

from django.core.exceptions import BadRequest
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpResponseBase

from approvals.core import batching, exceptions, problems
from approvals.site.serving import Message
from audit import sql

_MAX_IN_A_TURN = 100
_PATIENCE_SECONDS = 0.1  # a turn that waits for a lock or a source holds up the next no longer than this

_Answer = asyncio.Future[HttpResponseBase]


class HandlerPool:
    """Agents and people each have threads of their own, so that a crowd of one never holds up the other."""

    def __init__(self, handler: BaseHandler, name: str, threads: int) -> None:
        handler.load_middleware()
        self._handler = handler
        self._threads = ThreadPoolExecutor(threads, name)

    async def respond(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._alone, scope, body)

    def _alone(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        sql.drop_dead_connection()
        return self.handle(scope, body)

    def handle(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        try:
            request = ASGIRequest(scope, body)
        except BadRequest, LookupError:
            return problems.response(exceptions.RequestError("malformed", "The Content-Type header could not be read."))
        return self._handler.get_response(request)


class BatchQueue:
    """A lone request is served at once. Those that arrive meanwhile make up the next turn."""

    def __init__(self, side: HandlerPool, *, at_once: int) -> None:
        self._side = side
        self._queue: deque[tuple[_Answer, Message, IO[bytes]]] = deque()
        self._serving: asyncio.Task[None] | None = None
        # Threads of its own, so that turns hold up nothing else. The one used last is next, as its caches are warm.
        self._free = asyncio.LifoQueue[ThreadPoolExecutor]()
        for _ in range(at_once):
            self._free.put_nowait(ThreadPoolExecutor(1, "turns"))

    def respond(self, scope: Message, body: IO[bytes]) -> _Answer:
        answer = asyncio.get_running_loop().create_future()
        self._queue.append((answer, scope, body))
        self._serving = self._serving or asyncio.create_task(self._serve())
        return answer

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            thread = await self._free.get()  # first, or small turns would pile up behind a slow source
            turn = [self._queue.popleft() for _ in range(min(len(self._queue), _MAX_IN_A_TURN))]
            taken = loop.run_in_executor(thread, self._take, loop, turn)
            taken.add_done_callback(partial(self._release, thread))
            await asyncio.wait([taken], timeout=_PATIENCE_SECONDS)
        self._serving = None

    def _release(self, thread: ThreadPoolExecutor, _: object) -> None:
        self._free.put_nowait(thread)

    def _take(self, loop: asyncio.AbstractEventLoop, turn: list[tuple[_Answer, Message, IO[bytes]]]) -> None:
        jobs = {answer: partial(self._attempt, scope, body) for answer, scope, body in turn}
        try:
            sql.drop_dead_connection()
            for ended in batching.run_batch(jobs):
                loop.call_soon_threadsafe(_deliver, ended)
        except Exception as error:
            loop.call_soon_threadsafe(_deliver, dict.fromkeys(jobs, error))

    def _attempt(self, scope: Message, body: IO[bytes]) -> HttpResponseBase | Exception:
        try:
            return self._side.handle(scope, body)
        except Exception as error:  # raised, it would end the turn for everyone
            return error


def _deliver(ended: Mapping[_Answer, HttpResponseBase | Exception]) -> None:
    for answer, response in ended.items():
        if answer.done():
            continue
        if isinstance(response, Exception):
            answer.set_exception(response)
        else:
            answer.set_result(response)
