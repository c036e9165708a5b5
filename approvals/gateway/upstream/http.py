"""Streamable HTTP to a server."""

import http.client
import json
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from weakref import WeakKeyDictionary

from urllib3.util import parse_url

from approvals.execution.executors.base import Outcome
from approvals.execution.executors.transport import NoResponse, Response, Transport
from approvals.gateway.upstream import base
from approvals.gateway.upstream.base import MAX_MESSAGE_BYTES, NoReply, NotSent
from audit.proof.canonical import JSON

SESSION_HEADER = "mcp-session-id"
_MEDIA_TYPES = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_KEEP_SECONDS = 1  # a server closes an idle connection after a few, which it might do just as a call goes out
_MAX_OTHER_EVENTS = 10_000


class HttpConnection(base.Connection):
    def __init__(self, url: str, headers: Mapping[str, str], timeout: timedelta) -> None:
        self._path, self._headers = parse_url(url).path or "/", {**headers, **_MEDIA_TYPES}
        self._transport = _EventTransport(url, timeout, self._on_event)

    def request(self, message: JSON, headers: Mapping[str, str], seconds: float) -> JSON:
        response = self._send("POST", message, headers)
        if message["method"] == "initialize" and SESSION_HEADER in response.headers:
            self._headers[SESSION_HEADER] = response.headers[SESSION_HEADER]
        elif response.status == 404 and SESSION_HEADER in self._headers:
            self.has_ended = True
        reply = base.parse(response.body)
        if not base.is_response(reply) or reply.get("id") not in (message["id"], None):
            raise NoReply(f"The server answered with HTTP status {response.status}, and no reply to the request.")
        return reply

    def notify(self, message: JSON, headers: Mapping[str, str]) -> None:
        self._send("POST", message, headers)

    def close(self) -> None:
        if SESSION_HEADER in self._headers and not self.has_ended:
            with suppress(NoReply):
                self._send("DELETE", None, {})
        self.has_ended = True
        self._transport.close()

    def _send(self, method: str, message: JSON | None, headers: Mapping[str, str]) -> Response:
        body = json.dumps(message).encode() if message else None
        try:
            return self._transport.request(method, self._path, {**self._headers, **headers}, body)
        except NoResponse as error:
            raise (NotSent if error.answer.outcome == Outcome.UNSENT else NoReply)(error.answer.detail) from None

    def _on_event(self, message: JSON) -> None:
        if answer := self._take_notice(message):
            with suppress(NoReply):
                self.notify(answer, {})


class _EventTransport(Transport):
    """Where the server answers with a stream of events, the body is the one that holds the response."""

    def __init__(self, url: str, timeout: timedelta, on_event: Callable[[JSON], None]) -> None:
        super().__init__(url, timeout, max_body_bytes=MAX_MESSAGE_BYTES, keeps_connections=True)
        self._on_event = on_event
        self._used_at = WeakKeyDictionary[socket.socket, float]()

    def close(self) -> None:
        while kept := super()._take_idle_socket():
            kept.close()

    def _take_idle_socket(self) -> socket.socket | None:
        while (kept := super()._take_idle_socket()) and time.monotonic() > self._used_at[kept] + _KEEP_SECONDS:
            kept.close()
        return kept

    def _read(self, connection: http.client.HTTPConnection) -> Response:
        with connection.getresponse() as response:
            headers = {name.lower(): value for name, value in response.getheaders()}
            is_stream = headers.get("content-type", "").startswith("text/event-stream")
            body = self._response_among_events(response) if is_stream else response.read(MAX_MESSAGE_BYTES + 1)
            if not response.isclosed() or response.status < 200:
                connection.close()
        if len(body) > MAX_MESSAGE_BYTES:
            raise NoResponse(Outcome.UNKNOWN, base.TOO_LARGE)
        if response.status == 429:  # MCP does not promise that the call was left undone
            raise NoResponse(Outcome.UNKNOWN, "The server answered with HTTP status 429.")
        if connection.sock:
            self._used_at[connection.sock] = time.monotonic()
        return Response(response.status, headers, body)

    def _response_among_events(self, response: http.client.HTTPResponse) -> bytes:
        for _, data in zip(range(_MAX_OTHER_EVENTS), _events(response), strict=False):
            if len(data) > MAX_MESSAGE_BYTES or base.is_response(message := base.parse(data)):
                return data
            self._on_event(message)
        return b""


def _events(response: http.client.HTTPResponse) -> Iterator[bytes]:
    """The data of each. One that is too large is cut just past the limit."""
    data = bytearray()
    while line := response.readline(MAX_MESSAGE_BYTES + 64):
        if line.startswith(b"data:"):
            data += line[5:]
        if not line.strip(b"\r\n") or len(data) > MAX_MESSAGE_BYTES:
            yield bytes(data)
            data.clear()
