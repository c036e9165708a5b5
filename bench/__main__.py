import argparse
import asyncio
import resource
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import aiohttp
import psycopg
import uvloop

from approvals.site.postgres import PrivatePostgres
from bench import crowd, cycles, large, systems
from tests.support.demo import Demo

_PEERS = ("langgraph", "dbos")


def _is_indexing(database_url: str) -> bool:
    behind = "SELECT (SELECT max(index) FROM audit_leaf) >= (SELECT coalesce(max(size), 0) FROM oversight_progress)"
    with psycopg.connect(database_url) as connection:
        return connection.execute(behind).fetchall() == [(True,)]


async def measure(options: argparse.Namespace, running: ExitStack, http: aiohttp.ClientSession) -> None:
    folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="countersign-bench-")))
    stub = running.enter_context(systems.stub())
    postgres = PrivatePostgres(folder / "postgres")
    running.callback(postgres.stop)
    postgres.start()
    environment = {"DATABASE_URL": postgres.url}
    demo = Demo(folder / "demo", "--empty", f"--bank={stub}/", "--bank-deduplicates", environment=environment)
    console = systems.Countersign(http, running.enter_context(demo))
    runs: dict[str, Callable[[int], Awaitable[float]]] = {}
    for n in (100, 200):
        shape = {"at_once": n // 25, "to_a_decision": 25}
        runs[f"25 to a signature, {n} at once"] = partial(cycles.throughput, console, **shape)
        runs[f"the same in bulk, {n} at once"] = partial(cycles.bulk_throughput, console, **shape)
    runs["one signature each, 32 at once"] = partial(cycles.throughput, console, at_once=32)
    waits: dict[str, tuple[systems.System, dict[str, str]]] = {
        "Countersign, to the decision known": (console, {"until": "decided"}),
        "Countersign, to the result known": (console, {}),
    }
    for name in () if options.alone else _PEERS:
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        url = postgres.url.replace("/countersign?", f"/{name}?")
        peer = systems.Peer(http, running.enter_context(systems.peer(name, url, stub)))
        runs |= {f"{name}, {n} at once": partial(cycles.throughput, peer, at_once=n) for n in (8, 32, 100, 200)}
        waits[f"{name}, to the result known"] = (peer, {})

    rates = defaultdict(list)
    for warm in [False] + [True] * options.rounds:
        for name, run in runs.items():
            while name.startswith(_PEERS) and _is_indexing(postgres.url):  # no peer pays for the console's chores
                await asyncio.sleep(0.5)
            rate = await run(options.cycles if warm else 100)
            rates[name] += [rate] * warm
            await asyncio.sleep(0.5)  # for whatever the system still does in the background
    best_peer = max((statistics.median(each) for name, each in rates.items() if name.startswith(_PEERS)), default=0)
    print(f"Cycles a second: median of {options.rounds} rounds of {options.cycles} (lowest to highest)")
    for name, each in rates.items():
        ratio = f"  {statistics.median(each) / best_peer:.2f}x the faster peer" if best_peer else ""
        print(f"  {name:<36} {statistics.median(each):6.0f} ({min(each):.0f} to {max(each):.0f}){ratio}")

    print(f"From the decision being sent, in ms, {options.samples} samples: p50, p99")
    for name, (system, until) in waits.items():
        samples = await cycles.latencies(system, options.samples, **until)
        print(f"  {name:<36} {statistics.median(samples):6.1f} {samples[len(samples) * 99 // 100 - 1]:6.1f}")

    print(await crowd.idle(demo))
    print(await crowd.waiting(console, demo, postgres.url, options.waiting))
    for shape in large.SHAPES:
        print(await large.timings(console, shape))

    async with http.get(f"{stub}/count") as response:
        counted = await response.json()
    if counted["keys"] != counted["orders"]:
        raise SystemExit(f"Something was sent twice: {counted}")
    print(f"The stub got {counted['orders']:,} orders, none of them twice.")


async def main() -> None:
    parser = argparse.ArgumentParser("bin/bench", description="Times the whole cycle, beside LangGraph and DBOS.")
    parser.add_argument("--cycles", type=int, default=1000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--samples", type=int, default=200, help="of each latency")
    parser.add_argument("--waiting", type=int, default=10_000, help="agents at once, in multiples of 500")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as http:
        with ExitStack() as running:
            await measure(parser.parse_args(), running, http)


uvloop.run(main())
