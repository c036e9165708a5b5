"""The ASGI front. Django runs synchronously in a few threads; slow uploads and long polls wait out here."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from django import db
from django.conf import settings
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from approvals.api import long_poll
from approvals.api.base import as_problems
from approvals.core import exceptions, problems
from approvals.intake import attachments
from approvals.site.handlers import BatchQueue, HandlerPool
from approvals.site.listener import Listener
from approvals.site.serving import Message, Receive, Send

_UPLOADS = ("/api/v1/attachments", "/execution/settle", "/execution/sepa/reports")
_POLL = re.compile(r"/api/v1/proposals/([0-9a-f]{32})")
_UPLOAD_SECONDS = 300
_DRAIN_SECONDS = 0.25  # for a body that is too large: many clients read no answer until they have sent it all


class _BareHandler(BaseHandler):
    """Agents have no cookies or pages, so their requests skip the browser's middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
        self._middleware_chain = convert_exception_to_response(as_problems(self._get_response))  # type: ignore[attr-defined]


class Application:
    def __init__(self) -> None:
        self.listener = Listener()
        self._agents = HandlerPool(_BareHandler(), "agents", threads=4)
        self._people = HandlerPool(BaseHandler(), "people", threads=4)
        self._polls, signatures = BatchQueue(self._agents, at_once=1), BatchQueue(self._people, at_once=4)
        self._posts = {"/api/v1/proposals": BatchQueue(self._agents, at_once=5)}
        self._posts |= {"/sign/begin": signatures, "/sign/finish": signatures}
        self._closing = False

    def release_waiting(self) -> None:
        self._closing = True
        self.listener.wake_all()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = scope["path"]
        scope["query_string"] = scope["query_string"].decode(errors="replace").encode()
        limit = attachments.MAX_REQUEST_BYTES if path in _UPLOADS else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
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
            if poll := _POLL.fullmatch(path):
                response = await self._poll(scope, body, poll[1], self._polls)
            elif scope["method"] == "POST" and path in self._posts:
                response = await self._posts[path].respond(scope, body)
            else:
                response = await (self._agents if path.startswith("/api/") else self._people).respond(scope, body)
                if wait := long_poll.marked(response):  # a feed: only the token says whose changes to listen for
                    response = await self._poll(scope, body, wait.subject, self._agents)
            await _send(response, send)

    async def _poll(
        self, scope: Message, body: IO[bytes], subject: str, served: HandlerPool | BatchQueue
    ) -> HttpResponseBase:
        clock = asyncio.get_running_loop().time
        began = clock()
        with self.listener.watch(subject) as watch:
            response = await served.respond(scope, body)
            while (wait := long_poll.marked(response)) and clock() < began + wait.seconds and not self._closing:
                await watch.wait(wait.awaited, began + wait.seconds)
                fresh = await served.respond(scope, body)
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
