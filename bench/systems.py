"""Starts each system under test, and speaks to it. All of them submit, decide and give a result."""

import itertools
import os
import socket
import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import aiohttp
import orjson

from tests.support.clients import SUPPLIES, Agent, Person, item
from tests.support.demo import Demo, eventually, free_port

PEERS = Path(__file__).parent / "peers"
_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true"}
_HEARD = {"final": ("succeeded",), "decided": ("authorized", "executing", "succeeded", "rejected")}
_invoices = itertools.count()


def proposal() -> dict[str, Any]:
    """About 500 bytes, and all to one payee, which is the worst case for the console's running totals."""
    parameters = {"amount": "0.01", "currency": "EUR", "payee": SUPPLIES, "reference": f"Invoice {next(_invoices)}"}
    return {"status": "proposal", "action": "payment.transfer", "parameters": parameters, "rationale": "x" * 270}


class System(Protocol):
    async def submit(self) -> Any: ...

    async def decide(self, submitted: Sequence[Any]) -> None: ...

    async def hear(self, submitted: Any) -> None: ...


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


class _Client:
    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self._http, self._url = http, url.replace("localhost", "127.0.0.1")

    async def call(self, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        return orjson.loads(await self.fetch(path, body, headers))

    async def fetch(self, path: str, body: Any, headers: dict[str, str] | None) -> bytes:
        method, data = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        async with self._http.request(method, self._url + path, data=data, headers=headers) as response:
            answer = await response.read()
            if not response.ok:
                raise RuntimeError(f"{method} {path}: {response.status} {answer[:500]!r}")
            return answer


class Countersign(_Client):
    def __init__(self, http: aiohttp.ClientSession, demo: Demo, agent: Agent, reviewer: Person) -> None:
        super().__init__(http, demo.url)
        cookies = reviewer.http.cookies
        self.as_agent = {"Authorization": f"Bearer {agent.token}"}
        self._passkey = reviewer.passkey
        self._as_reviewer = {
            "Host": demo.url.removeprefix("http://"),
            "Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
            "X-CSRFToken": cookies["csrftoken"],
        }

    async def submit(self) -> Any:
        return await self.call("/api/v1/proposals", proposal(), self.as_agent | {"Idempotency-Key": uuid.uuid4().hex})

    async def submit_many(self, count: int) -> list[Any]:
        batch = [proposal() | {"idempotency_key": uuid.uuid4().hex} for _ in range(count)]
        return [each["proposal"] for each in (await self.call("/api/v1/batches", batch, self.as_agent))["results"]]

    async def page(self, path: str) -> bytes:
        return await self.fetch(path, None, self._as_reviewer)

    async def sign(self, submitted: Sequence[Any], decision: str = "approve") -> Any:
        intent = {"decision": decision, "items": [item(each) for each in submitted]}
        begun = await self.call("/sign/begin", intent, self._as_reviewer)
        return {"statement": begun["statement"], "credential": self._passkey.get(begun["options"])}

    async def finish(self, signed: Any) -> None:
        await self.call("/sign/finish", signed, self._as_reviewer)

    async def decide(self, submitted: Sequence[Any], decision: str = "approve") -> None:
        await self.finish(await self.sign(submitted, decision))

    async def hear(self, submitted: Any, until: str = "final") -> None:
        reply = submitted
        while reply["status"] == "proposal":
            reply = await self.call(f"/api/v1/proposals/{submitted['id']}?wait=60&until={until}", None, self.as_agent)
        if reply["status"] not in _HEARD[until]:
            raise RuntimeError(f"The cycle ended as {reply['status']}: {reply['reason']}")


class Peer(_Client):
    async def submit(self) -> str:
        await self.call(f"/p/{(id := uuid.uuid4().hex)}", proposal())
        return id

    async def decide(self, submitted: Sequence[str]) -> None:
        [id] = submitted
        await self.call(f"/p/{id}/decision", {"approve": True})

    async def hear(self, submitted: str) -> None:
        if await self.call(f"/p/{submitted}/result") != {"status": "succeeded"}:
            raise RuntimeError("The peer's cycle did not succeed.")


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listening(command: list[Any], **options: Any) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Runs a server, with a free port in place of {port}."""
    port = free_port()
    with subprocess.Popen([str(word).replace("{port}", str(port)) for word in command], **options) as process:
        try:
            eventually(lambda: listens(port), 60)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()


@contextmanager
def _serving(command: list[Any], **options: Any) -> Iterator[str]:
    """Runs a server whose last argument is its port."""
    with listening([*command, "{port}"], **options) as (url, _):
        yield url


def mcp_stub() -> Any:
    return _serving([sys.executable, "-m", "bench.mcp_stub"])


@contextmanager
def gateway_demo(directory: Path, stub_url: str, *options: str, allowing: str) -> Iterator[Demo]:
    """With the stub as the gateway `shop`, and one more tool allowed than those that only read."""
    with Demo(directory, "--empty", f"--mcp=shop={stub_url}/mcp", *options) as running:
        running.allow_tools("mcp.shop", allowing)
        yield running


def demo(directory: Path, stub_url: str, **environment: str) -> Demo:
    return Demo(directory, "--empty", f"--bank={stub_url}/", "--bank-deduplicates", environment=environment)


def stub() -> Any:
    return _serving([sys.executable, "-m", "bench.stub"])


def install(name: str) -> Path:
    """A peer's own environment."""
    home = Path.home() / ".cache/countersign-bench" / name
    pins = PEERS / f"{name}.txt"
    wanted = f"{sys.version}\n{pins.read_text()}"
    if not (home / "pins").exists() or (home / "pins").read_text() != wanted:
        print(f"Installing {name} into {home}.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-qq", "--no-deps", "-r", pins], check=True)
        (home / "pins").write_text(wanted)
    return home


def peer(name: str, database_url: str, stub_url: str) -> Any:
    command = [
        install(name) / "bin/uvicorn",
        f"{name}_app:app",
        "--log-level=warning",
        "--timeout-keep-alive=120",
        "--port",
    ]
    environment = os.environ | _NO_TELEMETRY | {"DATABASE_URL": database_url, "STUB_URL": stub_url}
    return _serving(command, cwd=PEERS, env=environment)
