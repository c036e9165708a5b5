"""Serves an ASGI application with granian, in this process."""

import asyncio
import signal
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from granian.constants import HTTPModes, Interfaces
from granian.server.embed.asyncio import Server

from approvals.site import child_processes

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_OPEN_REQUESTS = 50_000  # a waiting agent is an open request
_GRACE_SECONDS = 1


def header(scope: Message, name: bytes) -> bytes:
    """Empty if the request has none of that name."""
    return next((value for each, value in scope["headers"] if each == name), b"")


async def serve(application: Any, host: str, port: int, on_stop: Callable[[], None] = lambda: None) -> None:
    """Returns after SIGINT or SIGTERM."""
    server = Server(
        application,
        address=host,
        port=port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        backlog=4096,
        backpressure=_OPEN_REQUESTS,
        log_enabled=False,
    )
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    serving = asyncio.create_task(server.serve())
    while not _accepts(host, port):
        if (await asyncio.wait([serving], timeout=0.01))[0]:
            serving.result()
    child_processes.say_ready(f"Listening on {host}:{port}")
    await asyncio.wait([serving, asyncio.create_task(stopping.wait())], return_when=asyncio.FIRST_COMPLETED)
    on_stop()
    server.stop()
    await asyncio.wait([serving], timeout=_GRACE_SECONDS)


def _accepts(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
