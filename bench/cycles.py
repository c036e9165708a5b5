"""One cycle: submit, decide, execute, hear the result. Every loop is bounded in count and in time."""

import asyncio
import random
import time
from collections import defaultdict
from typing import Any

from bench.systems import Countersign, System

_PHASE_SECONDS = 180


async def throughput(system: System, count: int, *, at_once: int, to_a_decision: int = 1) -> float:
    """Cycles a second. Each proposal is submitted and polled by a request of its own."""
    groups = iter(range(count // to_a_decision))

    async def lane() -> None:
        for _ in groups:
            submitted = await asyncio.gather(*(system.submit() for _ in range(to_a_decision)))
            await asyncio.gather(*map(system.hear, submitted), system.decide(submitted))

    start = time.perf_counter()
    async with asyncio.timeout(_PHASE_SECONDS):
        await asyncio.gather(*(lane() for _ in range(at_once)))
    return count // to_a_decision * to_a_decision / (time.perf_counter() - start)


async def bulk_throughput(console: Countersign, count: int, *, at_once: int, to_a_decision: int) -> float:
    """The same through bulk submission, with one request that follows the change feed."""
    groups, total = iter(range(count // to_a_decision)), count // to_a_decision * to_a_decision
    results: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def follow(cursor: str) -> None:
        heard = 0
        while heard < total:
            page = await console.call(f"/api/v1/changes?after={cursor}&wait=60", None, console.as_agent)
            cursor = page["cursor"]
            for change in page["changes"]:
                if change["status"] == "succeeded":
                    heard += 1
                    results[change["id"]].set()

    async def lane() -> None:
        for _ in groups:
            await console.decide(submitted := await console.submit_many(to_a_decision))
            for each in submitted:
                await results[each["id"]].wait()

    newest = await console.call("/api/v1/changes?after=now", None, console.as_agent)
    start = time.perf_counter()
    async with asyncio.timeout(_PHASE_SECONDS):
        await asyncio.gather(follow(newest["cursor"]), *(lane() for _ in range(at_once)))
    return total / (time.perf_counter() - start)


async def latencies(system: System, count: int, **until: str) -> list[float]:
    """Milliseconds from the decision being sent to the waiting agent knowing, sorted."""

    async def heard(submitted: Any) -> float:
        await system.hear(submitted, **until)
        return time.perf_counter()

    samples, jitter = [], random.Random(1)
    async with asyncio.timeout(_PHASE_SECONDS):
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
