"""The ASGI application. Django runs synchronously in a few threads; slow uploads and long polls wait outside them."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from django import db
from django.conf import settings
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from approvals.api import long_poll
from approvals.core import exceptions, problems
from approvals.core.batching import BatchQueue
from approvals.intake import attachments
from approvals.site.handlers import APIHandler, AsyncHandler, HandlerPool, PageHandler
from approvals.site.listener import Listener
from approvals.site.serving import Message, Receive, Send

_UPLOADS = ("/api/v1/attachments", "/admin/payees/imports", "/execution/settle", "/execution/sepa/reports")
_FREEZING = ("/freeze", "/admin/changes/freeze")
_POLL = re.compile(r"/api/v1/proposals/([0-9a-f]{32})")
_UPLOAD_SECONDS = 300
_DRAIN_SECONDS = 0.25  # for a body that is too large: many clients read no answer until they have sent it all


class Application:
    def __init__(self) -> None:
        self.listener = Listener()
        # Each of these has its own threads, so that a crowd of agents never holds up people, nor submissions polls.
        api, pages = APIHandler(), PageHandler()
        self._api = HandlerPool(api, threads=4)
        self._pages = HandlerPool(pages, threads=4)
        self._freezes = HandlerPool(pages, threads=1)
        self._log = HandlerPool(pages, threads=1)
        self._liveness = HandlerPool(pages, threads=1)
        self._polls = BatchQueue(api, threads=1)
        signatures = BatchQueue(pages, threads=4)
        self._batched_posts = {
            "/api/v1/proposals": BatchQueue(api, threads=5),
            "/sign/begin": signatures,
            "/sign/finish": signatures,
        }
        self._closing = False

    def release_waiting(self) -> None:
        """Answers every long poll now, because the server is stopping."""
        self._closing = True
        self.listener.wake_all()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        scope["query_string"] = scope["query_string"].decode(errors="replace").encode()
        limit = attachments.MAX_REQUEST_BYTES if scope["path"] in _UPLOADS else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        with SpooledTemporaryFile(2**21) as body:
            try:
                size = await _read(scope, receive, body, limit) if scope["method"] == "POST" else 0
            except OSError:  # no room on disk for an upload
                await _send(problems.response(problems.unavailable()), send)
                return
            if size is None:
                return
            # Django refuses a body by its declared length, so that has to be the true one.
            headers = [header for header in scope["headers"] if header[0] != b"content-length"]
            scope["headers"] = [*headers, (b"content-length", b"%d" % size)]
            await _send(await self._respond(scope, body), send)

    async def _respond(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        path = scope["path"]
        if poll := _POLL.fullmatch(path):
            return await self._long_poll(self._polls, scope, body, subject=poll[1])
        if scope["method"] == "POST" and path in self._batched_posts:
            return await self._batched_posts[path](scope, body)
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


async def _read(scope: Message, receive: Receive, body: IO[bytes], limit: int) -> int | None:
    """Keeps a body that is within the limit, and returns its size. None if the client went away."""
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    size, more = 0, True
    with suppress(TimeoutError):
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while more and max(size, declared) <= limit:
                message = await receive()
                if message["type"] != "http.request":
                    return None
                size += body.write(message.get("body", b""))
                more = message.get("more_body", False)
        async with asyncio.timeout(_DRAIN_SECONDS):
            while more:
                more = (await receive()).get("more_body", False)
    body.seek(0)
    size = max(size, declared)
    return None if more and size <= limit else size


async def _send(response: HttpResponseBase, send: Send) -> None:
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"set-cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    if isinstance(response, StreamingHttpResponse):
        await _stream(response, send)
    elif isinstance(response, HttpResponse):
        await send({"type": "http.response.body", "body": response.content})


async def _stream(response: Iterable[bytes], send: Send) -> None:
    """A stream may read the database as it goes, so it keeps one thread to itself until it ends."""
    loop = asyncio.get_running_loop()

    def pump() -> None:
        try:
            for chunk in response:
                message = {"type": "http.response.body", "body": chunk, "more_body": True}
                asyncio.run_coroutine_threadsafe(relay(message), loop).result()
        finally:
            response.close()  # type: ignore[attr-defined]
            db.connection.close()

    async def relay(message: Message) -> None:
        await send(message)

    await asyncio.to_thread(pump)
    await send({"type": "http.response.body", "body": b""})
