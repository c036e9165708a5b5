"""Django's request handlers, and the threads in which they run."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

from django.core.exceptions import BadRequest
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.db import DatabaseError, InterfaceError
from django.http import HttpResponseBase

from approvals.api.base import as_problems
from approvals.core import exceptions, problems
from approvals.site.serving import Message
from audit import log, sql

AsyncHandler = Callable[[Message, IO[bytes]], Awaitable[HttpResponseBase]]


class PageHandler(BaseHandler):
    """Answers a request whose body has been read, through the middleware in the settings."""

    def __init__(self) -> None:
        self.load_middleware()

    def __call__(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        try:
            request = ASGIRequest(scope, body)
        except BadRequest, LookupError:
            return problems.response(exceptions.RequestError("malformed", "The Content-Type header could not be read."))
        response = self.get_response(request)
        with suppress(DatabaseError, InterfaceError):  # they are in the process's own log, and will be noticed again
            log.record_alarms()  # a view may leave out a row whose seal is broken, and carry on
        return response


class APIHandler(PageHandler):
    """Agents have no cookies or pages, so their requests skip that middleware."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
        self._middleware_chain = convert_exception_to_response(as_problems(self._get_response))  # type: ignore[attr-defined]


class HandlerPool:
    """Runs a handler in threads of its own, one request to a thread."""

    def __init__(self, handler: PageHandler, *, threads: int) -> None:
        self._handler = handler
        self._threads = ThreadPoolExecutor(threads, type(handler).__name__)

    async def __call__(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._handle, scope, body)

    def _handle(self, scope: Message, body: IO[bytes]) -> HttpResponseBase:
        sql.drop_dead_connection()
        return self._handler(scope, body)
