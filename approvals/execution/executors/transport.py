"""HTTP for executors. It knows whether a request can have left, bounds the whole call, and follows no redirect."""

import http.client
import json
import socket
import ssl
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from urllib3.util import parse_url, wait_for_read

from approvals.core.deadlines import Deadline
from approvals.execution.executors.base import Answer, Outcome
from audit.proof import strict_json


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # with names in lower case
    body: bytes

    def json(self) -> Any:
        """Raises ValueError unless the body is JSON with one reading."""
        try:
            value = json.loads(self.body, object_pairs_hook=_refuse_duplicate_keys)
            _refuse_deep_nesting(value)
        except RecursionError:
            raise ValueError("It is nested too deeply.") from None
        return value


class NoResponse(Exception):
    """The call ended without a response to read. `answer` says whether the target can have got the request."""

    def __init__(self, outcome: Outcome, detail: str) -> None:
        self.answer = Answer(outcome, detail)


class Transport:
    """Calls one host, from any number of threads."""

    def __init__(self, url: str, timeout: timedelta, *, max_body_bytes: int, keeps_connections: bool) -> None:
        parts = parse_url(url)
        self._host = (parts.host or "").strip("[]")
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._seconds, self._max_body_bytes = timeout.total_seconds(), max_body_bytes
        self._keeps_connections = keeps_connections
        self._idle: deque[socket.socket] = deque()

    def request(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        """Raises NoResponse, also for a 429."""
        with Deadline(self._seconds) as deadline:
            connection = self._new_connection()
            connection.sock = self._open_socket(deadline)
            try:
                connection.request(method, path, body, headers)
                response = self._read(connection)
                deadline.check()
            except (OSError, ValueError, http.client.HTTPException) as error:
                connection.close()
                if deadline.has_passed or isinstance(error, TimeoutError):
                    raise NoResponse(Outcome.UNKNOWN, "The service did not answer in time.") from None
                raise NoResponse(Outcome.UNKNOWN, "The connection broke before the service had answered.") from None
        if self._keeps_connections and connection.sock and not deadline.has_passed:
            self._idle.append(connection.sock)
        else:
            connection.close()
        if response.status == 429:
            raise NoResponse(Outcome.UNSENT, "The service is taking no more requests for now.")
        return response

    def _new_connection(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(self._host, self._port, context=self._tls)
        return http.client.HTTPConnection(self._host, self._port)

    def _open_socket(self, deadline: Deadline) -> socket.socket:
        try:
            if kept := self._take_idle_socket():
                deadline.watch(kept)
                return kept
            return deadline.connect(self._host, self._port, self._tls)
        except ssl.SSLError as error:
            detail = f"No secure connection to the service could be opened: {error.reason}."
            raise NoResponse(Outcome.UNSENT, detail) from None
        except OSError, ValueError:
            raise NoResponse(Outcome.UNSENT, "No connection to the service could be opened.") from None

    def _take_idle_socket(self) -> socket.socket | None:
        with suppress(IndexError):
            while wait_for_read(kept := self._idle.pop(), timeout=0):  # the target has closed it
                kept.close()
            return kept
        return None

    def _read(self, connection: http.client.HTTPConnection) -> Response:
        with connection.getresponse() as response:
            body = response.read(self._max_body_bytes + 1)
            if len(body) > self._max_body_bytes:
                connection.close()
                raise NoResponse(Outcome.UNKNOWN, f"The service's answer was over {self._max_body_bytes // 1024:,} KB.")
            if response.length:  # what Content-Length promised and did not come
                raise http.client.IncompleteRead(body)
            if response.status < 200:  # the real response is still to come, and must not answer the next request
                connection.close()
            return Response(response.status, {name.lower(): value for name, value in response.getheaders()}, body)


def _refuse_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("A key is a duplicate.")
    return members


def _refuse_deep_nesting(value: Any, depth: int = 0) -> None:
    if depth > strict_json.MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            _refuse_deep_nesting(member, depth + 1)
