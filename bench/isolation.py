"""A well-behaved agent's latency, and the time that a freeze takes, beside each fault that must stay local.

The good agent submits a transfer and reads it back, at a steady rate come what may, so a stall counts in full.
"""

import argparse
import asyncio
import re
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import uvloop

from approvals.demo.postgres import PrivatePostgres
from bench import isolation_faults, systems
from bench.isolation_faults import Scene
from tests.support.clients import Agent, ok
from tests.support.demo import Demo, eventually

MAX_SLOWDOWN = 3
MAX_FREEZE_SECONDS = 2
_CALLS_A_SECOND = 20
_SETTLE_SECONDS = 1  # between the start of a fault and the first sample

Fault = Callable[[Scene], AbstractContextManager[object]]


class Result(NamedTuple):
    latencies: list[float]
    failures: int
    payment_seconds: float
    freeze_seconds: float

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.latencies, n=20)[-1]


async def _good_agent(scene: Scene, seconds: float) -> tuple[list[float], int]:
    url, headers = scene.url + "/api/v1/proposals", {"Authorization": f"Bearer {scene.demo.agent.token}"}

    async def call(due: float) -> tuple[float, bool]:
        await asyncio.sleep(due - time.monotonic())
        key = {"Idempotency-Key": uuid.uuid4().hex}
        async with http.post(url, json=systems.proposal(), headers=headers | key) as submitted:
            id = (await submitted.json()).get("id")
        async with http.get(f"{url}/{id}", headers=headers) as read:
            await read.read()
        return time.monotonic() - due, submitted.ok and read.ok

    async with systems.session() as http:
        began = time.monotonic()
        times = (
            began + number / _CALLS_A_SECOND for number in range(int((_SETTLE_SECONDS + seconds) * _CALLS_A_SECOND))
        )
        calls = await asyncio.gather(*map(call, times))
    return [took for took, _ in calls[_SETTLE_SECONDS * _CALLS_A_SECOND :]], sum(not is_ok for _, is_ok in calls)


def _pay(demo: Demo) -> float:
    """From a reviewer's signature to the good agent's hearing that it was paid."""
    if (submitted := demo.agent.send(systems.proposal())).is_error:
        return float("inf")
    proposal = submitted.json()
    began = time.monotonic()
    demo.person().approve(proposal)
    is_paid = demo.agent.outcome(proposal)["status"] == "succeeded"
    return time.monotonic() - began if is_paid else float("inf")


def _freeze(demo: Demo) -> float:
    began = time.monotonic()
    response = demo.person().ask("freeze", reason="A benchmark")
    return time.monotonic() - began if response.status_code == 200 else float("inf")


def _countersign(demo: Demo, text: str) -> None:
    """Has the second administrator sign the change that this text links to."""
    signer, [id] = demo.person("admin-2"), set(re.findall(r"/proposals/(\w{32})", text))
    page = signer.page(f"/proposals/{id}")
    digests = {name: re.search(rf'data-{name}="([^"]+)"', page)[1] for name in ("fingerprint", "assessment")}  # type: ignore[index]
    signer.approve({"id": id, **digests})


def _lift_freezes(demo: Demo) -> None:
    admin = demo.person("admin-1")

    def freezes() -> list[str]:
        return re.findall(r'name="freeze" value="([^"]+)"', admin.page("/freeze"))

    for id in freezes():
        _countersign(demo, admin.ask("lift_freeze", freeze=id).headers["HX-Redirect"])
    eventually(lambda: not freezes())


def _add_bad_agent(demo: Demo) -> Agent:
    admin, most = demo.person("admin-1"), 10**6
    settings = {"actions": isolation_faults.ACTIONS, "most_a_minute": most, "most_open": most}
    _countersign(demo, admin.ask("set_agent", name="bad", owner=admin.id, **settings).headers["HX-Redirect"])
    [id] = eventually(lambda: re.findall(r'href="/admin/agents/([^"]+)">(?:<\w+>)*bad\b', admin.page("/admin/agents")))
    issued = admin.submit("/admin/tokens", agent=id).text
    _countersign(demo, issued)
    [token] = re.findall(r'class="secret code">([^<]+)', issued)
    agent = Agent(demo.client(), token)
    eventually(lambda: agent.http.get("/api/v1/proposals").is_success)
    return agent


def _measure(scene: Scene, fault: Fault, seconds: float) -> Result:
    with fault(scene):
        latencies, failures = uvloop.run(_good_agent(scene, seconds))
        result = Result(latencies, failures, _pay(scene.demo), _freeze(scene.demo))
    _lift_freezes(scene.demo)
    ok(scene.demo.client().get("/readyz"))
    return result


def _report(name: str, result: Result, quiet: Result) -> bool:
    slowdown = result.p95 / quiet.p95
    holds = slowdown <= MAX_SLOWDOWN and result.freeze_seconds <= MAX_FREEZE_SECONDS
    holds = holds and not result.failures and result.payment_seconds < float("inf")
    latency = f"{1000 * statistics.median(result.latencies):7.1f} {1000 * result.p95:7.1f} {slowdown:7.1f}x"
    rest = f"{result.failures:7d} {result.payment_seconds:7.2f} {result.freeze_seconds:8.2f}"
    print(f"{name:<44} {latency} {rest}  {'' if holds else 'MISSED'}", flush=True)
    return holds


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.isolation", description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of samples beside each fault")
    parser.add_argument("--quick", dest="seconds", action="store_const", const=4, help="under two minutes in all")
    parser.add_argument("--only", default="", metavar="WORD", help="just the faults with this in their names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="countersign-bench-") as folder, isolation_faults.dead_source() as source:
        (policy := Path(folder, "policy.yaml")).write_text(isolation_faults.policy(source))
        postgres = PrivatePostgres(Path(folder, "postgres"))
        try:
            postgres.start()
            environment = {"DATABASE_URL": postgres.url}
            with Demo(Path(folder, "demo"), "--empty", f"--policy={policy}", environment=environment) as demo:
                for handle in ("reviewer-1", "admin-1", "admin-2", "compliance"):
                    demo.person(handle)
                scene = Scene(demo, _add_bad_agent(demo), postgres.url)
                print(f"{'Beside':<44}  p50 ms  p95 ms of quiet  failed  paid s freeze s")
                _measure(scene, nullcontext, options.seconds)  # to warm up, or every fault would look harmless
                quiet = _measure(scene, nullcontext, options.seconds)
                _report("Nothing", quiet, quiet)
                faults = {name: each for name, each in isolation_faults.ALL.items() if options.only in name}
                held = [_report(name, _measure(scene, each, options.seconds), quiet) for name, each in faults.items()]
        finally:
            postgres.stop()
    if not all(held):
        raise SystemExit(f"The aim is a p95 within {MAX_SLOWDOWN}x, and a freeze within {MAX_FREEZE_SECONDS} s.")


if __name__ == "__main__":
    main()
