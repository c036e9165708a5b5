"""The faults of `bench.isolation`. Each lasts for as long as its `with` block."""

import asyncio
import fcntl
import multiprocessing
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.synchronize import Event
from typing import Any

import aiohttp
import orjson
import psycopg
import uvloop

from bench import systems
from tests.support.clients import STRANGER, Agent
from tests.support.demo import Demo

ACTIONS = ["payment.transfer", "mail.send", "stock.order", "items.save"]
_POLICY = """
actions:
  payment.transfer: {executor: bank, account: DE02120300000000202051}
  mail.send: {mode: gate, summary: Send mail, schema: {type: object}}
  stock.order: {mode: gate, summary: Order stock, schema: {type: object}}
  items.save:
    mode: gate
    summary: Save items
    schema:
      type: object
      properties: {items: {type: array, maxItems: 100, uniqueItems: true}, code: {pattern: "^(a|aa)+$"}}
sources:
  stock: {title: the warehouse, url: "SOURCE", type: number, max_age: 1h}
rules:
  - {name: recipients, title: Ours, actions: [mail.send], check: 'parameters.to.all(to, to != "")', otherwise: warn}
  - {name: stock, title: In stock, actions: [stock.order], check: source.stock > 0, otherwise: warn}
"""


@dataclass(frozen=True)
class Scene:
    demo: Demo
    bad_agent: Agent
    database_url: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.demo.port}"


def policy(source_url: str) -> str:
    return _POLICY.replace("SOURCE", source_url)


@contextmanager
def dead_source() -> Iterator[str]:
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/stock"


def _submission(action: str, parameters: Any) -> Any:
    return {"status": "proposal", "action": action, "parameters": parameters}


def _transfer() -> Any:
    """From the good agent's account, to another payee."""
    proposal = systems.proposal()
    return proposal | {"parameters": proposal["parameters"] | {"payee": STRANGER}}


def _batch(count: int, make: Callable[[], Any]) -> Any:
    return [make() | {"idempotency_key": uuid.uuid4().hex} for _ in range(count)]


def _repeat(url: str, headers: dict[str, str], body: Callable[[], Any] | None, at_once: int, began: Event) -> None:
    async def loop(http: aiohttp.ClientSession) -> None:
        while True:
            method, data = ("POST", orjson.dumps(body())) if body else ("GET", None)
            key = {"Idempotency-Key": uuid.uuid4().hex}
            async with http.request(method, url, data=data, headers=headers | key) as response:
                await response.read()
            if response.status in (401, 403, 404):
                raise SystemExit(f"The fault is not taking place: {url} answers {response.status}.")
            await asyncio.sleep(0.1 if response.status == 503 else 0)

    async def run() -> None:
        async with systems.session() as http:
            began.set()
            await asyncio.gather(*(loop(http) for _ in range(at_once)))

    uvloop.run(run())


@contextmanager
def _requests(scene: Scene, path: str, body: Callable[[], Any] | None, at_once: int) -> Iterator[None]:
    """The bad agent repeats a request, from a process of its own so that it does not slow the measuring one."""
    headers = {"Authorization": f"Bearer {scene.bad_agent.token}", "Host": f"localhost:{scene.demo.port}"}
    began = multiprocessing.Event()
    process = multiprocessing.Process(target=_repeat, args=(scene.url + path, headers, body, at_once, began))
    process.start()
    try:
        began.wait(30)
        yield
        if not process.is_alive():
            raise SystemExit("The bad agent stopped early.")
    finally:
        process.kill()
        process.join()


@contextmanager
def _locked_proposal(scene: Scene) -> Iterator[None]:
    id = scene.bad_agent.propose(_submission("items.save", {}))["id"]
    with psycopg.connect(scene.database_url) as session:
        session.execute("SELECT FROM proposals_proposal WHERE id = %s FOR UPDATE", [id])
        with _requests(scene, f"/api/v1/proposals/{id}/withdraw", dict, 4):
            yield


@contextmanager
def _stopped_in_a_transaction(scene: Scene) -> Iterator[None]:
    session = psycopg.connect(scene.database_url)
    try:
        session.execute("SELECT identity_hold_authority(false)")
        yield
    finally:
        session.close()


@contextmanager
def _stopped_with_the_checkpoint_lock(scene: Scene) -> Iterator[None]:
    with (scene.demo.directory / "checkpoint.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with _requests(scene, "/log/checkpoint", None, 4):
            yield


@contextmanager
def _idle_connections(scene: Scene, count: int, request: bytes) -> Iterator[None]:
    with ExitStack() as connections:
        for _ in range(count):
            connection = connections.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.connect(("127.0.0.1", scene.demo.port))
            connection.setblocking(False)
            with suppress(OSError):
                connection.send(request)
        yield


def _unfinished_uploads(scene: Scene) -> Any:
    head = b"POST /api/v1/attachments HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20000000\r\n\r\n"
    return _idle_connections(scene, 600, head + bytes(1_500_000))


def _paused_downloads(scene: Scene) -> Any:
    cookie = "; ".join(f"{name}={value}" for name, value in scene.demo.person("compliance").http.cookies.items())
    request = (
        f"GET /timeline/export/log.jsonl HTTP/1.1\r\nHost: localhost:{scene.demo.port}\r\nCookie: {cookie}\r\n\r\n"
    )
    return _idle_connections(scene, 6, request.encode())


def _singly(at_once: int, body: Callable[[], Any]) -> Any:
    return partial(_requests, path="/api/v1/proposals", body=body, at_once=at_once)


def _in_batches(at_once: int, count: int, body: Callable[[], Any]) -> Any:
    return partial(_requests, path="/api/v1/batches", body=partial(_batch, count, body), at_once=at_once)


_MANY_OBJECTS = [{"n": number} for number in range(4000)]
ALL = {
    "A locked proposal, and its withdrawal": _locked_proposal,
    "A process stopped in a transaction": _stopped_in_a_transaction,
    "A process stopped with the checkpoint lock": _stopped_with_the_checkpoint_lock,
    "600 unfinished uploads with no token": _unfinished_uploads,
    "Rules over 10,001 items, one after another": _singly(1, partial(_submission, "mail.send", {"to": ["a"] * 10_001})),
    "44 KB against uniqueItems, 5 at once": _singly(5, partial(_submission, "items.save", {"items": _MANY_OBJECTS})),
    "A pattern that backtracks, 5 at once": _singly(5, partial(_submission, "items.save", {"code": "a" * 80 + "!"})),
    "A dead source, 4 batches of 60 at once": _in_batches(4, 60, partial(_submission, "stock.order", {})),
    "A flood of submissions, 200 at once": _singly(200, _transfer),
    "A flood of batches of 500, 4 at once": _in_batches(4, 500, _transfer),
    "6 paused downloads": _paused_downloads,
}
