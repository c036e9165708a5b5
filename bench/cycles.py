"""One cycle: submit, decide, execute, hear the result. Every loop is bounded in time."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

import psycopg

from bench.systems import Countersign, System

_PATIENCE_SECONDS = 60
_IS_INDEXING = """SELECT EXISTS (SELECT FROM audit_pending)
    OR (SELECT max(index) FROM audit_leaf) >= (SELECT coalesce(max(size), 0) FROM oversight_progress)"""


async def caught_up(database_url: str) -> None:
    """Waits for the log and the search index, so that no round pays for the one before."""
    with psycopg.connect(database_url, autocommit=True) as connection:
        while connection.execute(_IS_INDEXING).fetchall() == [(True,)]:
            await asyncio.sleep(0.2)


async def _rate(group: Callable[[], Awaitable[None]], seconds: float, at_once: int, size: int) -> float:
    """Cycles a second, with so many under way at once, in groups of a size. Those under way at the end are finished."""
    start, done = time.perf_counter(), 0

    async def lane() -> None:
        nonlocal done
        while time.perf_counter() < start + seconds:
            await group()
            done += size

    async with asyncio.timeout(seconds + _PATIENCE_SECONDS):
        await asyncio.gather(*(lane() for _ in range(at_once // size)))
    return done / (time.perf_counter() - start)


async def throughput(system: System, seconds: float, at_once: int, *, to_a_decision: int = 1) -> float:
    """Each proposal is submitted and polled by a request of its own."""

    async def group() -> None:
        submitted = await asyncio.gather(*(system.submit() for _ in range(to_a_decision)))
        await asyncio.gather(*map(system.hear, submitted), system.decide(submitted))

    return await _rate(group, seconds, at_once, to_a_decision)


async def bulk_throughput(console: Countersign, seconds: float, at_once: int, *, to_a_decision: int) -> float:
    """The same through bulk submission, with one request that follows the change feed."""
    results: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def follow(cursor: str) -> None:
        while True:
            page = await console.call(f"/api/v1/changes?after={cursor}&wait=60", None, console.as_agent)
            cursor = page["cursor"]
            for change in page["changes"]:
                if change["status"] == "succeeded":
                    results[change["id"]].set()

    async def group() -> None:
        await console.decide(submitted := await console.submit_many(to_a_decision))
        for each in submitted:
            await results[each["id"]].wait()

    newest = await console.call("/api/v1/changes?after=now", None, console.as_agent)
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(follow(newest["cursor"]))
        rate = await _rate(group, seconds, at_once, to_a_decision)
        following.cancel()
    return rate


async def latencies(system: System, count: int, **until: str) -> list[float]:
    """Milliseconds from the decision being sent to the waiting agent knowing, sorted."""

    async def heard(submitted: Any) -> float:
        await system.hear(submitted, **until)
        return time.perf_counter()

    samples, jitter = [], random.Random(1)
    async with asyncio.timeout(count + _PATIENCE_SECONDS):
        for _ in range(count):
            submitted = await system.submit()
            waiting = asyncio.create_task(heard(submitted))
            if isinstance(system, Countersign):
                deciding = system.finish(await system.sign([submitted]))
            else:
                deciding = system.decide([submitted])
            await asyncio.sleep(jitter.uniform(0.03, 0.06))
            start = time.perf_counter()
            await deciding
            samples.append(1000 * (await waiting - start))
    return sorted(samples)
