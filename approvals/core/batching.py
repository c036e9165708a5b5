"""Request batching: requests that arrive at the same moment share their queries and their commit.

Submitting 100 proposals in one transaction costs little more than submitting one, but agents send them one to a
request. This module joins such requests up, while each view is still written for a single request. It has two parts.

`BatchLoader` turns a function from a list to a list into a function of one item:

    @BatchLoader
    def load_session(keys: Sequence[str]) -> list[Session]: ...  # one query for all the keys

    session = load_session(key)

`BatchQueue` stands in front of a busy URL. A lone request is served at once. Those that arrive meanwhile are the next
batch, and their views run in one thread, each as a greenlet: a function that can be paused. A view runs until it calls
a loader, and pauses there. When all have paused, the loader's function is called once with all their items, and each
view goes on with its own result. Anywhere else a loader just calls its function with a list of one.

Two things follow for a loader's function and its callers:

- If the function raises, it is called again for each item alone, so that a bad item fails no other. So it must leave
  nothing behind when it raises.
- A view pauses only in a loader, and never inside a transaction. Other views use its thread and its database
  connection meanwhile, so it must keep nothing in a thread-local across that call.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from django.db import OperationalError, connection
from greenlet import getcurrent, greenlet

from audit import sql

MAX_BATCH_SIZE = 100
_STALL_SECONDS = 0.1  # after this, a batch that waits for a lock or a source no longer holds up the next


class _Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None


class _Job(greenlet):
    """One call in a batch."""

    def __init__(self, key: Any, function: Callable[[], Any]) -> None:
        super().__init__()
        self.key = key
        self._function = function

    def run(self) -> _Outcome:
        try:
            return _Outcome(self._function())
        except Exception as error:
            return _Outcome(error=error)


class BatchLoader[In, Out]:
    """Wraps a function that gives one result for each item of a list, in the same order.

    A `slow` loader is called only when no other is waiting, and after the finished requests have been answered.
    """

    def __init__(self, load_many: Callable[[Sequence[In]], Sequence[Out]], *, slow: bool = False) -> None:
        self._load_many = load_many
        self.slow = slow

    def __call__(self, item: In) -> Out:
        job = getcurrent()
        if not isinstance(job, _Job) or not job.parent or connection.in_atomic_block:
            return self._load_many([item])[0]
        result: Out = job.parent.switch((self, item))
        return result

    def _outcomes(self, items: Sequence[In]) -> list[_Outcome]:
        try:
            return [_Outcome(value) for value in self._load_many(items)]
        except Exception as error:
            if len(items) == 1 or isinstance(error, OperationalError):  # a database that is down is asked once
                return [_Outcome(error=error)] * len(items)
        return [self._outcomes([item])[0] for item in items]


class BatchQueue[**Arguments, Out]:
    """Runs calls of a synchronous function in batches. Use it from one event loop.

    Batches run one after another. More `threads` let the next batch start while earlier ones are stalled.
    """

    def __init__(self, function: Callable[Arguments, Out], *, threads: int) -> None:
        self._function = function
        self._waiting: deque[tuple[asyncio.Future[Out], Callable[[], Out]]] = deque()
        self._draining: asyncio.Task[None] | None = None
        # The thread that was used last is used next, as its caches are warm.
        self._idle_threads = asyncio.LifoQueue[ThreadPoolExecutor]()
        for _ in range(threads):
            self._idle_threads.put_nowait(ThreadPoolExecutor(1, "batches"))

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> asyncio.Future[Out]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((future, partial(self._function, *args, **kwargs)))
        if not self._draining:
            self._draining = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            thread = await self._idle_threads.get()  # first, or small batches would pile up behind a slow source
            batch = dict(self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_BATCH_SIZE)))
            running = loop.run_in_executor(thread, _serve, loop, batch)
            running.add_done_callback(partial(self._release, thread))
            await asyncio.wait([running], timeout=_STALL_SECONDS)
        self._draining = None

    def _release(self, thread: ThreadPoolExecutor, _: object) -> None:
        self._idle_threads.put_nowait(thread)


def _serve(loop: asyncio.AbstractEventLoop, batch: Mapping[asyncio.Future[Any], Callable[[], Any]]) -> None:
    try:
        sql.drop_dead_connection()
        for finished in _run_batch(batch):
            loop.call_soon_threadsafe(_resolve, finished)
    except Exception as error:
        loop.call_soon_threadsafe(_resolve, dict.fromkeys(batch, _Outcome(error=error)))


def _run_batch[Key](functions: Mapping[Key, Callable[[], Any]]) -> Iterator[dict[Key, _Outcome]]:
    """Runs the functions in this thread. Before each call of a loader, and at the end, yields those that finished."""
    paused: dict[BatchLoader[Any, Any], dict[_Job, Any]] = defaultdict(dict)
    finished: dict[Key, _Outcome] = {}

    def track(job: _Job, handed_back: Any) -> None:
        if job.dead:
            finished[job.key] = handed_back
        else:
            loader, item = handed_back
            paused[loader][job] = item

    for key, function in functions.items():
        job = _Job(key, function)
        track(job, job.switch())
    while paused:
        if finished:
            yield finished
            finished = {}
        loader = min(paused, key=lambda each: each.slow)
        items = paused.pop(loader)
        for job, (value, error) in zip(items, loader._outcomes([*items.values()]), strict=True):
            track(job, job.throw(error) if error else job.switch(value))
    yield finished


def _resolve(finished: Mapping[asyncio.Future[Any], _Outcome]) -> None:
    for future, (value, error) in finished.items():
        if future.done():  # the caller went away
            continue
        if error:
            future.set_exception(error)
        else:
            future.set_result(value)
