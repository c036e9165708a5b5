"""What the console takes when nothing happens, and when a great many agents wait at once."""

import asyncio
import statistics
import time
from typing import Any

import psutil
import psycopg

from bench.systems import Countersign
from tests.support.demo import Demo

_MB = 2**20
_SETTLING_SECONDS = 7


async def idle(demo: Demo, seconds: float = 10) -> str:
    processes = [demo.child("serve"), demo.child("worker")]
    await asyncio.sleep(_SETTLING_SECONDS)
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    await asyncio.sleep(seconds)
    used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
    memory = sum(each.memory_info().rss for each in processes) / _MB
    return f"Idle, web and worker together: {memory:.0f} MB, {used / seconds:.1%} of a core"


async def waiting(console: Countersign, demo: Demo, database_url: str, count: int) -> str:
    web = demo.child("serve")
    submitted = [each for _ in range(count // 500) for each in await console.submit_many(500)]
    before = _taken(web, database_url)
    waits = []
    for start in range(0, len(submitted), 500):
        waits += [asyncio.create_task(console.hear(each, "decided")) for each in submitted[start : start + 500]]
        await asyncio.sleep(0.1)
    while web.cpu_percent() > 20 or web.num_fds() < len(waits):
        if any(each.done() for each in waits):
            await asyncio.gather(*(each for each in waits if each.done()))
        await asyncio.sleep(0.5)
    during = _taken(web, database_url)
    pages = [await _page(console, path) for each in submitted[:21] for path in ("/", f"/proposals/{each['id']}")][2:]
    began = time.perf_counter()
    for start in range(0, len(submitted), 100):
        await console.decide(submitted[start : start + 100], "reject")
    await asyncio.gather(*waits)
    return (
        f"{len(waits):,} agents waiting: "
        + ", ".join(f"{name} {before[name]} to {during[name]}" for name in before)
        + f"; pages p95 {statistics.quantiles(pages, n=20, method='inclusive')[-1]:.0f} ms"
        + f"; all decided and answered in {time.perf_counter() - began:.1f} s"
    )


def _taken(web: psutil.Process, database_url: str) -> dict[str, Any]:
    with psycopg.connect(database_url) as connection:
        [(connections,)] = connection.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        )
    return {"MB": web.memory_info().rss // _MB, "threads": web.num_threads(), "database connections": connections}


async def _page(console: Countersign, path: str) -> float:
    began = time.perf_counter()
    await console.page(path)
    return 1000 * (time.perf_counter() - began)
