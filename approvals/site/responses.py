"""Sends a response. A download that its client has paused holds up no other, and not for long."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from django import db
from django.http import FileResponse, HttpResponse, HttpResponseBase, StreamingHttpResponse

from approvals.core import exceptions, problems
from approvals.site.serving import Message, Send, header

MAX_DOWNLOADS = 12
MAX_DOWNLOADS_EACH = 8
MAX_PAUSE_SECONDS = 60


class ResponseSender:
    """Use it from one event loop."""

    def __init__(self) -> None:
        self._downloads = Counter[bytes]()  # by the caller's credentials

    async def __call__(self, scope: Message, response: HttpResponseBase, send: Send) -> None:
        if isinstance(response, FileResponse):
            await _send_whole(response, _read_static_file(response), send)
        elif isinstance(response, StreamingHttpResponse):
            await self._download(header(scope, b"cookie") + header(scope, b"authorization"), response, send)
        else:
            await _send_whole(response, cast("HttpResponse", response).content, send)

    async def _download(self, caller: bytes, response: StreamingHttpResponse, send: Send) -> None:
        if self._downloads.total() >= MAX_DOWNLOADS or self._downloads[caller] >= MAX_DOWNLOADS_EACH:
            detail = "Too many downloads are under way. Try again when one has ended."
            refusal = problems.response(exceptions.Unavailable("unavailable", detail))
            await _send_whole(refusal, refusal.content, send)
            return
        self._downloads[caller] += 1
        try:
            await _stream(response, send)
        finally:
            self._downloads -= Counter([caller])


def _read_static_file(response: FileResponse) -> bytes:
    """They are small, and not worth a thread."""
    try:
        return b"".join(response)
    finally:
        if response.file_to_stream:
            response.file_to_stream.close()


async def _send_head(response: HttpResponseBase, send: Send) -> None:
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"set-cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})


async def _send_whole(response: HttpResponseBase, content: bytes, send: Send) -> None:
    await _send_head(response, send)
    await send({"type": "http.response.body", "body": content})


async def _stream(response: StreamingHttpResponse, send: Send) -> None:
    """A stream may read the database as it goes, so it keeps one thread, and its connection, until it ends."""
    loop, chunks = asyncio.get_running_loop(), iter(response)
    thread = ThreadPoolExecutor(1, "download")
    try:
        await _send_head(response, send)
        while (chunk := await loop.run_in_executor(thread, next, chunks, None)) is not None:
            async with asyncio.timeout(MAX_PAUSE_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
    finally:
        thread.submit(_close, response)
        thread.shutdown(wait=False)


def _close(response: StreamingHttpResponse) -> None:
    try:
        response.close()
    finally:
        db.connection.close()
