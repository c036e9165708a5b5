"""Pushes transfers through two workers while everything is being killed, then holds the bank's ledger against ours.

python -m bench.faults [--transfers N] [--seed N] [--no-deduplication] [--executor http|rest|mcp]
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from bench import gateway_faults, mcp_stub, rest_bank, systems
from tests.support.clients import transfer
from tests.support.demo import Demo
from tests.support.rest_api import RestApi

BUDGET = 10_000_000_00  # the demo's, in cents
_GROUP = 20
_TAGS = ["decline", "delay 1", "delay 4", "drop", "rubbish", "silent", "lose", "busy", "pending"]
_PARTS = ["worker", "worker", "worker", "serve", "postgres"]


@dataclass
class Run:
    demo: Demo
    payments: Callable[[], list[Any]]  # reads the bank's ledger
    acknowledged: dict[str, str] = field(default_factory=dict)  # id: fingerprint
    proposed: dict[str, Any] = field(default_factory=dict)  # id: parameters
    signed: dict[str, set[str]] = field(default_factory=dict)  # id: who signed to approve it, whether or not it arrived
    harm: Counter[str] = field(default_factory=Counter)

    def sql(self, statement: str) -> list[Any]:
        rows: list[Any] = self.demo.sql(statement)
        return rows


def _persistently(call: Callable[[], httpx.Response]) -> httpx.Response:
    """As an agent or a person would: the same request again, until the console answers."""
    for _ in range(1200):
        with suppress(httpx.TransportError):
            if (response := call()).status_code != 503:
                if response.status_code >= 500:
                    raise RuntimeError(response.text)
                return response
        time.sleep(0.1)
    raise RuntimeError("The console did not come back.")


def _decide(run: Run, handle: str, decision: str, proposals: list[Any]) -> httpx.Response:
    person = run.demo.person(handle)
    if not (begun := person.begin(decision, *proposals)).is_success:
        return begun
    for proposal in proposals if decision == "approve" else ():
        run.signed.setdefault(proposal["id"], set()).add(handle)
    credential = person.passkey.get(begun.json()["options"])
    return person.finish({"statement": begun.json()["statement"], "credential": credential})


def _push(run: Run, bodies: list[Any], fate: str, pause: float) -> None:
    agent = run.demo.agent
    proposals = []
    for body in bodies:
        response = _persistently(partial(agent.send, body, body["parameters"]["reference"]))
        proposals.append(response.raise_for_status().json())
        run.acknowledged[proposals[-1]["id"]] = proposals[-1]["fingerprint"]
        run.proposed[proposals[-1]["id"]] = body["parameters"]
    decisions = {"approved": ["approve", "approve"], "half": ["approve"], "rejected": ["approve", "reject"]}[fate]
    for handle, decision in zip(("reviewer-1", "reviewer-2"), decisions, strict=False):
        _persistently(partial(_decide, run, handle, decision, proposals))
    time.sleep(pause)


@contextmanager
def _mayhem(run: Run, chance: random.Random, seconds: float) -> Iterator[None]:
    over = threading.Event()

    def kill() -> None:
        while not over.wait(chance.uniform(0.5, 1.5) * seconds):
            part = _PARTS[run.harm["kills"] % len(_PARTS)] if run.harm["kills"] < len(_PARTS) else chance.choice(_PARTS)
            with suppress(psutil.Error, IndexError):
                children = psutil.Process(run.demo.process.pid).children()
                victim = chance.choice([each for each in children if part in (each.name(), *each.cmdline())])
                for process in (victim, *victim.children()):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                run.harm.update(["kills", f"{part} killed"])
            if run.harm["kills"] >= len(_PARTS):
                # On a busy machine a restart outlasts the pause. The console must be up for as long as it was down.
                killed_at = time.monotonic()
                _persistently(partial(run.demo.agent.http.get, "/api/v1/actions"))
                over.wait(time.monotonic() - killed_at)

    def garble_messages() -> None:
        queue = "pgmq.q_countersign"
        while not over.wait(0.05):
            with suppress(psycopg.Error):
                run.harm["messages lost"] += len(run.sql(f"DELETE FROM {queue} WHERE random() < 0.5 RETURNING 1"))
                repeat = (
                    f"INSERT INTO {queue} (vt, message, headers) SELECT now(), message, headers FROM {queue} LIMIT 3"
                )
                run.harm["messages repeated"] += len(run.sql(f"{repeat} RETURNING 1"))

    threads = [threading.Thread(target=job) for job in (kill, garble_messages)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        over.set()
        for thread in threads:
            thread.join()


def _wait_until_quiet(run: Run) -> None:
    """Until nothing is on its way, and nothing has changed for a while."""
    before, since, deadline = None, time.monotonic(), time.monotonic() + 600
    while time.monotonic() < deadline:
        with suppress(psycopg.Error):
            now = dict(run.sql("SELECT status, count(*) FROM proposals_proposal GROUP BY 1"))
            if now != before or now.keys() & {"authorized", "executing"}:
                before, since = now, time.monotonic()
            elif time.monotonic() > since + 6:
                return
        time.sleep(0.5)
    raise RuntimeError(f"It did not come to rest: {before}")


def _was_authorized(run: Run, payment: dict[str, str]) -> bool:
    id, parameters = payment["key"], run.proposed[payment["key"]]
    return (
        len(run.signed.get(id, ())) >= 2
        and (payment["amount"], payment["iban"]) == (parameters["amount"], parameters["payee"]["iban"])
        and payment.get("fingerprint") in (None, run.acknowledged[id])  # a REST API is sent none
    )


def _compare(run: Run) -> tuple[dict[str, int], Counter[str]]:
    ours = {id: rest for id, *rest in run.sql("SELECT id, status, fingerprint, amount FROM proposals_proposal")}
    paid = [payment for payment in run.payments() if payment["status"] == "succeeded"]
    times = Counter(payment["key"] for payment in paid)
    [(held,)] = run.sql("SELECT sum(amount) FROM proposals_total WHERE key LIKE 'funds DE%'")
    at_the_bank = sum(int(Decimal(payment["amount"]) * 100) for payment in paid)
    unknown_and_unpaid = sum(
        cents for id, (status, _, cents) in ours.items() if status == "indeterminate" and id not in times
    )
    faults = {
        "paid twice": sum(count > 1 for count in times.values()),
        "paid without authorization": sum(not _was_authorized(run, payment) for payment in paid),
        "acknowledged proposals lost": sum(ours.get(id, (0, 0))[1] != told for id, told in run.acknowledged.items()),
        "final statuses that disagree with the ledger": sum(
            status != "indeterminate" and (status == "succeeded") != (id in times)
            for id, (status, _, _) in ours.items()
        ),
        "cents by which the budget is off": abs(int(held) - at_the_bank - unknown_and_unpaid)
        + max(int(held) - BUDGET, 0),
        "alarms": len(run.sql("SELECT 1 FROM audit_alarm")),
    }
    return faults, Counter(status for status, _, _ in ours.values())


@contextmanager
def _start(executor: str, *, deduplicates: bool) -> Iterator[Run]:
    """A demo that pays through its sandbox bank or, with `rest`, through a bank in this process."""
    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="countersign-faults-")))
        executors, bank = {"bank": {"timeout": "2s"}}, rest_bank.RestBank(deduplicates=deduplicates)
        options = [] if deduplicates else ["--no-deduplication"]
        if executor == "rest":
            settings = {"type": "rest", "url": exits.enter_context(RestApi(bank)).url, "timeout": "2s"}
            executors[rest_bank.EXECUTOR] = settings | ({"deduplicates_for": "30d"} if deduplicates else {})
            policy = exits.enter_context(tempfile.NamedTemporaryFile(suffix=".yaml"))
            Path(policy.name).write_text(rest_bank.POLICY, "utf-8")
            options.append(f"--policy={policy.name}")
        (folder / "executors.yaml").write_text(json.dumps(executors))
        demo = exits.enter_context(Demo(folder, "--empty", "--workers=2", *options))
        demo.person("reviewer-1"), demo.person("reviewer-2")
        yield Run(demo, bank.ledger if executor == "rest" else demo.payments)


def fault_run(
    count: int, seed: int, *, executor: str, deduplicates: bool, seconds: float, between_kills: float
) -> tuple[dict[str, int], Counter[str], Counter[str]]:
    """What went wrong, what became of the transfers, and what was done to the console."""
    chance, groups = random.Random(seed), []
    for start in range(0, count, _GROUP):
        bodies = []
        for number in range(start, min(start + _GROUP, count)):
            # More than the budget in all. The payee is past 10,000 EUR from the start, so two must sign.
            cents = max(int(1.3 * BUDGET / count * chance.uniform(0.5, 1.5)), 10_000_00 * (number < _GROUP * 4))
            tag = f" [{chance.choice(_TAGS)}]" if chance.random() < 0.25 else ""
            bodies.append(transfer(f"{Decimal(cents).scaleb(-2)}", reference=f"Transfer {number}{tag}"))
        groups.append((bodies, chance.choices(["approved", "half", "rejected"], [18, 1, 1])[0]))

    with _start(executor, deduplicates=deduplicates) as run:
        with _mayhem(run, chance, between_kills), ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda group: _push(run, *group, pause=4 * seconds / len(groups)), groups))
        _wait_until_quiet(run)
        return *_compare(run), run.harm


def gateway_fault_run(
    count: int, seed: int, *, between_kills: float
) -> tuple[dict[str, int], Counter[str], Counter[str]]:
    """The same for tool calls through a gateway, of which half need a reviewer."""
    chance, calls = random.Random(seed), []
    for number in range(count):
        fate = chance.choices(["allowed", "approve", "reject", "ignore"], [10, 8, 1, 1])[0]
        mishap = chance.choice(mcp_stub.MISHAPS) if chance.random() < 0.25 else ""
        calls.append(gateway_faults.ToolCall(f"order-{number}", fate, mishap))

    with tempfile.TemporaryDirectory(prefix="countersign-faults-") as folder, systems.mcp_stub() as stub:
        executors = {"shop": {"type": "mcp", "url": f"{stub}/mcp", "timeout": "2s"}}
        Path(folder, "executors.yaml").write_text(json.dumps(executors))
        with systems.gateway_demo(Path(folder), stub, "--workers=2", allowing="note") as demo:
            run = Run(demo, list)
            demo.person("reviewer-1")
            decide = partial(_decide, run, "reviewer-1")
            with _mayhem(run, chance, between_kills), ThreadPoolExecutor(32) as pool:
                list(pool.map(lambda call: gateway_faults.make(demo, call, _persistently, decide), calls))
            _wait_until_quiet(run)
            rows = run.sql("SELECT id, status, summary FROM proposals_proposal WHERE action = 'mcp.shop'")
            faults, statuses = gateway_faults.compare(calls, httpx.get(f"{stub}/ledger", trust_env=False).json(), rows)
            return faults | {"alarms": len(run.sql("SELECT 1 FROM audit_alarm"))}, statuses, run.harm


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transfers", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-deduplication", action="store_true")
    parser.add_argument("--executor", choices=["http", "rest", "mcp"], default="http")
    options = parser.parse_args()
    if options.executor == "mcp":
        faults, statuses, harm = gateway_fault_run(options.transfers, options.seed, between_kills=3)
    else:
        faults, statuses, harm = fault_run(
            options.transfers,
            options.seed,
            executor=options.executor,
            deduplicates=not options.no_deduplication,
            seconds=30,
            between_kills=3,
        )
    for counted in (harm, statuses, faults):
        print(", ".join(f"{count:,} {name}" for name, count in counted.items()))
    raise SystemExit(any(faults.values()))
