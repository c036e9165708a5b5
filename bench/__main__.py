import argparse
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

from approvals.demo.postgres import PrivatePostgres
from bench import crowd, cycles, gateway, large, systems

Run = Callable[[float, int], Awaitable[float]]  # seconds and proposals at once, to cycles a second

_PEERS = ("langgraph", "dbos")
_AT_ONCE = {"25 to a signature": (100, 200, 400), "the same in bulk": (100, 200, 400)}
_AT_ONCE_SINGLY = (8, 32, 100, 200)
_TRIAL_SECONDS = 3


async def _compare(runs: dict[str, Run], options: argparse.Namespace, database_url: str) -> None:
    """Each system runs at the concurrency that suited it in a trial. They take turns, as machines vary in speed."""

    async def rate(name: str, seconds: float, at_once: int) -> float:
        await cycles.caught_up(database_url)
        return await runs[name](seconds, at_once)

    best, rates = {}, defaultdict(list)
    for name in runs:
        choices = _AT_ONCE.get(name, _AT_ONCE_SINGLY)
        await rate(name, 1, choices[0])
        _, best[name] = max([(await rate(name, _TRIAL_SECONDS, at_once), at_once) for at_once in choices])
    for _ in range(options.rounds):
        for name in runs:
            rates[name].append(await rate(name, options.seconds, best[name]))
    best_peer = max((statistics.median(each) for name, each in rates.items() if name in _PEERS), default=0)
    print(f"Cycles a second: median of {options.rounds} rounds of {options.seconds} s (lowest to highest)")
    for name, each in rates.items():
        median, setting = statistics.median(each), f"{name}, {best[name]} at once"
        ratio = f"  {median / best_peer:.2f}x the faster peer" if best_peer else ""
        print(f"  {setting:<36} {median:6.0f} ({min(each):.0f} to {max(each):.0f}){ratio}")
    if best_peer:
        print("  The peers do no authentication, signature, policy or audit work, and take one decision a cycle.")


async def measure(options: argparse.Namespace, running: ExitStack, http: aiohttp.ClientSession) -> None:
    folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="countersign-bench-")))
    stub = running.enter_context(systems.stub())
    postgres = PrivatePostgres(folder / "postgres")
    running.callback(postgres.stop)
    postgres.start()
    demo = running.enter_context(systems.demo(folder / "demo", stub, DATABASE_URL=postgres.url))
    console = systems.Countersign(http, demo, demo.agent, demo.person())
    runs: dict[str, Run] = {
        "25 to a signature": partial(cycles.throughput, console, to_a_decision=25),
        "the same in bulk": partial(cycles.bulk_throughput, console, to_a_decision=25),
        "one signature each": partial(cycles.throughput, console),
    }
    waits: dict[str, tuple[systems.System, dict[str, str]]] = {
        "Countersign, to the decision known": (console, {"until": "decided"}),
        "Countersign, to the result known": (console, {}),
    }
    for name in () if options.alone else _PEERS:
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        url = postgres.url.replace("/countersign?", f"/{name}?")
        peer = systems.Peer(http, running.enter_context(systems.peer(name, url, stub)))
        runs[name] = partial(cycles.throughput, peer)
        waits[f"{name}, to the result known"] = (peer, {})

    await _compare(runs, options, postgres.url)
    print(f"From the decision being sent, in ms, {options.samples} samples: p50, p99")
    for name, (system, until) in waits.items():
        samples = await cycles.latencies(system, options.samples, **until)
        print(f"  {name:<36} {statistics.median(samples):6.1f} {samples[len(samples) * 99 // 100 - 1]:6.1f}")

    print(await crowd.idle(demo))
    print(await crowd.waiting(console, demo, postgres.url, options.waiting))
    print("After that:", await crowd.idle(demo))
    for shape in large.SHAPES:
        print(await large.timings(console, shape))

    async with http.get(f"{stub}/count") as response:
        counted = await response.json()
    if counted["keys"] != counted["orders"]:
        raise SystemExit(f"Something was sent twice: {counted}")
    print(f"The stub got {counted['orders']:,} orders, none of them twice.")


async def main() -> None:
    parser = argparse.ArgumentParser("bin/bench", description="Times the whole cycle, beside LangGraph and DBOS.")
    parser.add_argument("--seconds", type=float, default=10, help="of each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--samples", type=int, default=100, help="of each latency")
    parser.add_argument("--waiting", type=int, default=10_000, help="agents at once, in multiples of 500")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--gateway", action="store_true", help="time the MCP gateway, beside CTRLRun and mcp-airlock")
    parser.add_argument("--short", action="store_true", help="with --gateway: one round of two seconds")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    async with systems.session() as http:
        with ExitStack() as running:
            await (gateway.measure if options.gateway else measure)(options, running, http)


uvloop.run(main())
