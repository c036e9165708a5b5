"""The two clients. They send what the calls ask for, and differ in nothing else.

httpx and asyncio are imported on first use: they take most of the time that importing this package would.
"""

import inspect
import ipaddress
import os
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Self, cast
from urllib.parse import urlsplit

from countersign import calls
from countersign.errors import CountersignError
from countersign.wire import Attempts, Flow, Pause, Request

if TYPE_CHECKING:
    import ssl


@dataclass(frozen=True)
class Settings:
    url: str
    token: str = field(repr=False)
    patience: float

    @classmethod
    def read(cls, url: str | None = None, token: str | None = None, patience: float = 30) -> Self:
        url = (url or os.environ.get("COUNTERSIGN_URL", "")).strip()
        token = (token or os.environ.get("COUNTERSIGN_TOKEN", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise CountersignError("Set COUNTERSIGN_URL to the console's address, such as http://localhost:8000.")
        if url.startswith("http://") and not _is_loopback(url):
            raise CountersignError("Use https in COUNTERSIGN_URL. Over http, the token is sent to this machine alone.")
        if not token or not token.isascii() or not token.isprintable():
            raise CountersignError("Set COUNTERSIGN_TOKEN to this agent's token.")
        return cls(url.rstrip("/"), token, patience)

    def for_httpx(self) -> dict[str, Any]:
        import httpx

        return {
            "base_url": f"{self.url}/api/v1",
            "headers": {"Authorization": f"Bearer {self.token}"},
            "limits": httpx.Limits(max_connections=None),  # or waiting calls would hold up all others
            "verify": _trust(),
        }


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@cache
def _trust() -> ssl.SSLContext:
    """Loading the certificates takes longer than a request does."""
    import httpx

    return httpx.create_ssl_context()


def _as_method[Method: Callable[..., Any]](method: Method) -> Method:
    """Gives help() and editors the call's own signature, after `self`."""
    signature = inspect.signature(method)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__dict__["__signature__"] = inspect.Signature([own, *signature.parameters.values()])
    return method


def _blocking[**P, T](call: Callable[P, Flow[T]]) -> Callable[Concatenate[Client, P], T]:
    @wraps(call, assigned=("__name__", "__doc__"))
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self.drive(call(*arguments, **options))

    return _as_method(method)


def _awaitable[**P, T](call: Callable[P, Flow[T]]) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @wraps(call, assigned=("__name__", "__doc__"))
    async def method(self: AsyncClient, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self.drive(call(*arguments, **options))

    return _as_method(method)


class Client:
    """Reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN. Repeats an unanswered request for `patience` seconds."""

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 30) -> None:
        import httpx

        self.settings = Settings.read(url, token, patience)
        self._http = httpx.Client(**self.settings.for_httpx())

    propose = _blocking(calls.propose)
    propose_many = _blocking(calls.propose_many)
    inform = _blocking(calls.inform)
    dry_run = _blocking(calls.dry_run)
    actions = _blocking(calls.actions)
    attach = _blocking(calls.attach)
    get = _blocking(calls.get)
    find = _blocking(calls.find)
    proposals = _blocking(calls.proposals)
    changes = _blocking(calls.changes)
    wait = _blocking(calls.wait)
    document = _blocking(calls.document)
    revise = _blocking(calls.revise)
    withdraw = _blocking(calls.withdraw)
    claim = _blocking(calls.claim)
    report = _blocking(calls.report)
    step = _blocking(calls.step)
    run = _blocking(calls.run)
    evidence = _blocking(calls.evidence)
    add_webhook = _blocking(calls.add_webhook)
    remove_webhook = _blocking(calls.remove_webhook)

    def drive[T](self, flow: Flow[T]) -> T:
        try:
            step = next(flow)
            while True:
                try:
                    answer = self._take(step)
                except CountersignError as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(answer)
        except StopIteration as end:
            return cast(T, end.value)

    def _take(self, request: Request | Pause) -> bytes:
        import httpx

        if isinstance(request, Pause):
            time.sleep(request.seconds)
            return b""
        attempts = Attempts(request, self.settings.patience)
        while True:
            try:
                result = attempts.judge(self._http.request(**request.arguments()))
            except httpx.RequestError as error:
                result = attempts.judge(error)
            if not isinstance(result, Pause):
                return result
            time.sleep(result.seconds)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 30) -> None:
        import httpx

        self.settings = Settings.read(url, token, patience)
        self._http = httpx.AsyncClient(**self.settings.for_httpx())

    propose = _awaitable(calls.propose)
    propose_many = _awaitable(calls.propose_many)
    inform = _awaitable(calls.inform)
    dry_run = _awaitable(calls.dry_run)
    actions = _awaitable(calls.actions)
    attach = _awaitable(calls.attach)
    get = _awaitable(calls.get)
    find = _awaitable(calls.find)
    proposals = _awaitable(calls.proposals)
    changes = _awaitable(calls.changes)
    wait = _awaitable(calls.wait)
    document = _awaitable(calls.document)
    revise = _awaitable(calls.revise)
    withdraw = _awaitable(calls.withdraw)
    claim = _awaitable(calls.claim)
    report = _awaitable(calls.report)
    step = _awaitable(calls.step)
    run = _awaitable(calls.run)
    evidence = _awaitable(calls.evidence)
    add_webhook = _awaitable(calls.add_webhook)
    remove_webhook = _awaitable(calls.remove_webhook)

    async def drive[T](self, flow: Flow[T]) -> T:
        try:
            step = next(flow)
            while True:
                try:
                    answer = await self._take(step)
                except CountersignError as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(answer)
        except StopIteration as end:
            return cast(T, end.value)

    async def _take(self, request: Request | Pause) -> bytes:
        import asyncio

        import httpx

        if isinstance(request, Pause):
            return await asyncio.sleep(request.seconds, b"")
        attempts = Attempts(request, self.settings.patience)
        while True:
            try:
                result = attempts.judge(await self._http.request(**request.arguments()))
            except httpx.RequestError as error:
                result = attempts.judge(error)
            if not isinstance(result, Pause):
                return result
            await asyncio.sleep(result.seconds)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
