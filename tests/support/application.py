"""The ASGI application that production serves, in this process, with its threads, batching and long polls."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from wsgiref.util import request_uri

import httpx
from django.http.request import HttpHeaders

from approvals.site.asgi import Application


class ApplicationTransport(httpx.BaseTransport):
    """Lets ordinary httpx clients, in any thread, call the application without a socket."""

    def __init__(self):
        self._application = Application()
        self._asgi = httpx.ASGITransport(self._application)
        self._loop = asyncio.new_event_loop()
        self._held = None
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def handle_request(self, request):
        request.read()
        return asyncio.run_coroutine_threadsafe(self._respond(request), self._loop).result()

    def at_once(self, *calls):
        """Makes the calls, of one request each, so that they arrive at the same moment and in this order."""
        self._held = held = _Held()
        with ThreadPoolExecutor(len(calls)) as threads:
            try:
                futures = []
                for call in calls:
                    futures.append(threads.submit(call))
                    assert held.arrived.acquire(timeout=30), "the call made no request"
            finally:
                self._held = None
                self._loop.call_soon_threadsafe(held.released.set)
            return [future.result() for future in futures]

    async def _respond(self, request):
        if held := self._held:
            held.arrived.release()
            await held.released.wait()
        # It listens only during a long poll, as tests drop and copy the database in between.
        listening = asyncio.create_task(self._application.listener.run()) if "wait" in request.url.params else None
        try:
            response = await self._asgi.handle_async_request(request)
        finally:
            if listening:
                listening.cancel()
        body = b"".join([chunk async for chunk in response.stream])
        return httpx.Response(response.status_code, headers=response.headers, stream=httpx.ByteStream(body))


class _Held:
    def __init__(self):
        self.arrived = threading.Semaphore(0)
        self.released = asyncio.Event()


transport = ApplicationTransport()


def as_wsgi(environ, start_response):
    """The same application, for tools that take a WSGI one."""
    headers = {name: value.encode("latin-1") for name, value in HttpHeaders(environ).items()}
    body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
    request = httpx.Request(environ["REQUEST_METHOD"], request_uri(environ), headers=headers, content=body)
    response = transport.handle_request(request)
    start_response(f"{response.status_code} {HTTPStatus(response.status_code).phrase}", response.headers.multi_items())
    return [response.read()]
