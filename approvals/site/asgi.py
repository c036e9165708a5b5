"""The ASGI application. Django runs synchronously in a few threads; slow uploads and long polls wait outside them."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from importlib import import_module
from math import inf
from typing import IO

from django import db
from django.http import HttpResponseBase

from approvals.api import long_poll
from approvals.core import exceptions, problems
from approvals.core.batching import BatchQueue
from approvals.site import request_bodies
from approvals.site.handlers import APIHandler, AsyncHandler, HandlerPool, PageHandler
from approvals.site.listener import Listener
from approvals.site.responses import ResponseSender
from approvals.site.serving import Message, Receive, Send
from approvals.site.shares import Activity, SharedHandler

_FREEZING = ("/freeze", "/admin/changes/freeze")
_POLL = re.compile(r"/api/v1/proposals/([0-9a-f]{32})")


class Application:
    def __init__(self) -> None:
        self.listener = Listener()
        # Each of these has its own threads, so that a crowd of agents never holds up people, nor submissions polls.
        api, pages = APIHandler(), PageHandler()
        activity = Activity()
        self._api = SharedHandler(HandlerPool(api, threads=4), activity, share=2, alone=3)
        self._pages = HandlerPool(pages, threads=4)
        self._freezes = HandlerPool(pages, threads=1)
        self._log = HandlerPool(pages, threads=1)
        self._liveness = HandlerPool(pages, threads=1)
        self._polls = SharedHandler(BatchQueue(api, threads=1), activity, share=8, alone=inf)
        signatures = BatchQueue(pages, threads=4)
        self._busy_posts: dict[str, AsyncHandler] = {
            "/api/v1/proposals": SharedHandler(
                BatchQueue(api, threads=5), activity, share=4, alone=inf, apart=BatchQueue(api, threads=3)
            ),
            "/api/v1/batches": SharedHandler(HandlerPool(api, threads=4), activity, share=1, alone=3),
            "/sign/begin": signatures,
            "/sign/finish": signatures,
        }
        self._send = ResponseSender()
        self._gateways: Callable[[Message, bytes, Receive, Send], Awaitable[None]] | None = None
        self._closing = False

    def release_waiting(self) -> None:
        """Answers every long poll now, because the server is stopping."""
        self._closing = True
        self.listener.wake_all()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        scope["query_string"] = scope["query_string"].decode(errors="replace").encode()
        with request_bodies.new_file() as body:
            try:
                size = await request_bodies.read(scope, receive, body) if scope["method"] == "POST" else 0
            except OSError, db.OperationalError, db.InterfaceError:  # no room for it, or no telling whose it is
                await self._send(scope, problems.response(problems.unavailable()), send)
                return
            if size is None:
                return
            # Django refuses a body by its declared length, so that has to be the true one.
            headers = [header for header in scope["headers"] if header[0] != b"content-length"]
            scope["headers"] = [*headers, (b"content-length", b"%d" % size)]
            if scope["path"].startswith("/mcp/"):
                await self._serve_gateway(scope, body.read(), receive, send)
            else:
                await self._send(scope, await self._respond(scope, body), send)

    async def _serve_gateway(self, scope: Message, body: bytes, receive: Receive, send: Send) -> None:
        if not self._gateways:  # the SDK takes a second to import, which a console with no gateway is spared
            module = await asyncio.to_thread(import_module, "approvals.site.mcp_server")
            self._gateways = self._gateways or module.McpServer(self.listener, lambda: self._closing)
        try:
            await self._gateways(scope, body, receive, send)
        except exceptions.RequestError as refusal:
            await self._send(scope, problems.response(refusal), send)

    async def _respond(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        path = scope["path"]
        if poll := _POLL.fullmatch(path):
            return await self._long_poll(self._polls, scope, body, subject=poll[1])
        if scope["method"] == "POST" and path in self._busy_posts:
            return await self._busy_posts[path](scope, body)
        if not path.startswith("/api/"):
            return await self._pool_for_page(path)(scope, body)
        response = await self._api(scope, body)
        if wait := long_poll.marked(response):  # a feed: only the token says whose changes to listen for
            return await self._long_poll(self._api, scope, body, subject=wait.subject)
        return response

    def _pool_for_page(self, path: str) -> HandlerPool:
        """Freezing and the liveness probe must work when every other page is held up."""
        if path in _FREEZING:
            return self._freezes
        if path == "/livez":
            return self._liveness
        return self._log if path.startswith("/log/") else self._pages

    async def _long_poll(
        self, handler: AsyncHandler, scope: Message, body: IO[bytes], *, subject: str
    ) -> HttpResponseBase:
        """Runs the view again each time the subject changes, until it no longer asks to wait or the time is up."""
        clock = asyncio.get_running_loop().time
        began = clock()
        with self.listener.watch(subject) as watch:
            response = await handler(scope, body)
            while (wait := long_poll.marked(response)) and clock() < began + wait.seconds and not self._closing:
                await watch.wait(wait.awaited, began + wait.seconds)
                fresh = await handler(scope, body)
                if fresh.status_code != exceptions.Unavailable.status:  # else still waiting, as far as anyone knows
                    response = fresh
        return response
