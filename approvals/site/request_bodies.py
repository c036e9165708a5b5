"""Reads a request's body without holding a thread. Only a caller with a token or a session may send a large one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from django.conf import settings
from django.http import parse_cookie

from approvals.core import exceptions
from approvals.identity import agents, directory
from approvals.intake import attachments
from approvals.site.serving import Message, Receive, header
from approvals.views.sessions import SessionStore
from audit import sql

ANONYMOUS_MAX_BYTES = 64 * 1024
_IN_MEMORY_BYTES = 256 * 1024
_UPLOADS = ("/api/v1/attachments", "/admin/payees/imports", "/execution/settle", "/execution/sepa/reports")
_UPLOAD_SECONDS = 300
_DRAIN_SECONDS = 0.25  # for a body that is refused: many clients read no answer until they have sent it all

_thread = ThreadPoolExecutor(1, "credentials")


def new_file() -> IO[bytes]:
    return SpooledTemporaryFile(_IN_MEMORY_BYTES)


async def read(scope: Message, receive: Receive, body: IO[bytes]) -> int | None:
    """Returns the size, or None if the client went away. A body past its limit is not kept, for the view to refuse."""
    declared = int(header(scope, b"content-length") or 0)
    size, more = 0, True
    limit, has_asked_who = ANONYMOUS_MAX_BYTES, False
    with suppress(TimeoutError):
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while True:
                if max(size, declared) > limit and not has_asked_who:
                    limit, has_asked_who = await _limit_for(scope), True
                if not more or max(size, declared) > limit:
                    break
                message = await receive()
                if message["type"] != "http.request":
                    return None
                size += body.write(message.get("body", b""))
                more = message.get("more_body", False)
        async with asyncio.timeout(_DRAIN_SECONDS):
            while more:
                more = (await receive()).get("more_body", False)
    body.seek(0)
    if (size := max(size, declared)) > limit:
        body.truncate()
    return None if more and size <= limit else size


async def _limit_for(scope: Message) -> int:
    if not await asyncio.get_running_loop().run_in_executor(_thread, _has_credentials, scope):
        return ANONYMOUS_MAX_BYTES
    return attachments.MAX_REQUEST_BYTES if scope["path"] in _UPLOADS else int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def _has_credentials(scope: Message) -> bool:
    """Whether they allow the request is for the view to say."""
    sql.drop_dead_connection()
    with suppress(exceptions.Unauthenticated):
        agents.live_token(header(scope, b"authorization").decode("latin-1"), directory.current())
        return True
    key = parse_cookie(header(scope, b"cookie").decode("latin-1")).get(settings.SESSION_COOKIE_NAME)
    return bool(key and SessionStore(key).get("person"))
