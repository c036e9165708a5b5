"""Calls that are allowed, through the console's gateway and through CTRLRun and mcp-airlock, to one stub server."""

import argparse
import asyncio
import itertools
import os
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import aiohttp
import psutil

from bench import mcp_stub, systems

_CALLERS = (1, 8, 64)
_TOOLS = {"lookup": "reads", "refund": "effects"}
_CTRLRUN_POLICY = """\
schema: ctrlrun.policy/v2
actions:
  mcp.shop.lookup: {decision: allow}
  mcp.shop.refund: {effect: "refund:{order}", decision: allow}
"""
_AIRLOCK_POLICY = """\
version: 1
environment: prod
blast_radius: {max_per_call: 50, max_per_principal: 100000000, window_s: 3600}
tools:
  lookup: {tiers: {prod: L0}}
  refund: {description: refund an order, tiers: {prod: L3}}
"""
_orders = itertools.count()


class Gateway(NamedTuple):
    url: str
    headers: dict[str, str]
    process: psutil.Process

    def cpu_seconds(self) -> float:
        """With its children, and so for the console with its worker and PostgreSQL."""
        total = 0.0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total


class Figures(NamedTuple):
    rate: float
    delay: float  # the median, in seconds
    cpu: float  # seconds for each call


async def _drive(http: aiohttp.ClientSession, gateway: Gateway, tool: str, callers: int, seconds: float) -> Figures:
    delays = []

    async def keep_calling() -> None:
        while (sent := time.perf_counter()) < began + seconds:
            order = f"order-{(number := next(_orders))}"
            body, headers = mcp_stub.request(tool, {"order": order, "cents": 500}, number)
            with suppress(aiohttp.ClientConnectionError):  # a peer drops some under load, and they do not count
                async with http.post(gateway.url, json=body, headers=headers | gateway.headers) as response:
                    if f'"done {order}"' not in (text := await response.text()):
                        raise RuntimeError(text[:500])
                delays.append(time.perf_counter() - sent)

    used, began = gateway.cpu_seconds(), time.perf_counter()
    await asyncio.gather(*(keep_calling() for _ in range(callers)))
    rate = len(delays) / (time.perf_counter() - began)
    return Figures(rate, statistics.median(delays), (gateway.cpu_seconds() - used) / len(delays))


def _start_peers(running: ExitStack, folder: Path, upstream: str) -> dict[str, Gateway]:
    (folder / "ctrlrun.yaml").write_text(_CTRLRUN_POLICY)
    (folder / "airlock.yaml").write_text(_AIRLOCK_POLICY)
    arguments = {
        "ctrlrun": ["gateway", "--alias", "shop", "--principal", "bench", "--listen", "127.0.0.1:{port}"],
        "mcp-airlock": ["--policy", "airlock.yaml", "--port", "{port}"],
    }
    environment, peers = os.environ | {"AIRLOCK_TRUST_PRINCIPAL_HEADER": "1"}, {}
    log = running.enter_context((folder / "peers.log").open("w"))
    for name, given in arguments.items():
        command = [systems.install(name) / "bin" / name, *given, "--upstream", upstream]
        url, process = running.enter_context(
            systems.listening(command, cwd=folder, env=environment, stdout=log, stderr=log)
        )
        peers[name] = Gateway(f"{url}/mcp", {"X-Airlock-Principal": "bench"}, psutil.Process(process.pid))
    return peers


async def measure(options: argparse.Namespace, running: ExitStack, http: aiohttp.ClientSession) -> None:
    rounds, seconds = (1, 2) if options.short else (options.rounds, options.seconds / 2)
    folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="countersign-bench-")))
    stub = running.enter_context(systems.mcp_stub())
    demo = running.enter_context(systems.gateway_demo(folder / "demo", stub, allowing="refund"))
    url, token = demo.url.replace("localhost", "127.0.0.1"), {"Authorization": f"Bearer {demo.agent.token}"}
    gateways = {"Countersign": Gateway(f"{url}/mcp/shop", token, psutil.Process(demo.process.pid))}
    if not options.alone:
        gateways |= _start_peers(running, folder, f"{stub}/mcp")

    for gateway in gateways.values():
        await _drive(http, gateway, "lookup", 8, 2)
    measured = defaultdict[tuple[str, str, int], list[Figures]](list)
    for _, tool, callers, name in itertools.product(range(rounds), _TOOLS, _CALLERS, gateways):
        measured[tool, name, callers].append(await _drive(http, gateways[name], tool, callers, seconds))
        await asyncio.sleep(1)  # for what a gateway does after it has answered

    print(f"Allowed calls: median of {rounds} rounds of {seconds} s, at the best of {_CALLERS} callers")
    print(f"  {'':<22} {'a second':>9} {'CPU ms each':>12} {'p50 ms, one caller':>19}")
    for tool, name in itertools.product(_TOOLS, gateways):
        medians = [Figures(*map(statistics.median, zip(*measured[tool, name, each], strict=True))) for each in _CALLERS]
        best, alone = max(medians), medians[0]
        print(f"  {f'{name}, {_TOOLS[tool]}':<22} {best.rate:9.0f} {1000 * best.cpu:12.2f} {1000 * alone.delay:19.1f}")
    async with http.get(f"{stub}/ledger") as response:
        if max((await response.json()).values()) > 1:
            raise SystemExit("A call was sent twice.")
