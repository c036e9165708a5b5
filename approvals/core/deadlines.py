"""A time limit on a whole network call. A socket's own time-out starts again with every byte, so it is not one."""

import ipaddress
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

_CONNECT_SECONDS = 5  # for each of a host's addresses
_CHECK_EVERY_SECONDS = 0.1


class Deadline:
    """A context manager. When its time is up it cuts the connection, which ends any read or write that is waiting.

    A cut can look like the end of a reply, so call `check` before believing what was read.
    """

    def __init__(self, seconds: float) -> None:
        self._ends_at = time.monotonic() + seconds
        self._watched: socket.socket | None = None

    def __enter__(self) -> Self:
        _watchdog.add(self)
        self._entered = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._entered)
        _watchdog.remove(self)
        if self._watched:
            self._watched.close()

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._ends_at

    def check(self) -> float:
        """The seconds that are left. Raises TimeoutError if there are none."""
        if (left := self._ends_at - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def connect(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> socket.socket:
        """Opens the connection that this deadline then watches."""
        connection = self._connect_to_any(_resolve(host, port, self.check()), port)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.watch(connection)
            return tls.wrap_socket(connection, server_hostname=host) if tls else connection
        except BaseException:
            connection.close()
            raise

    def watch(self, connection: socket.socket) -> None:
        connection.settimeout(self.check())
        # A copy, as TLS takes the original over, and whoever closes that frees its number for another socket.
        self._watched = socket.fromfd(connection.fileno(), connection.family, connection.type)

    def cut(self) -> None:
        if self._watched:
            with suppress(OSError):
                self._watched.shutdown(socket.SHUT_RDWR)

    def _connect_to_any(self, addresses: list[str], port: int) -> socket.socket:
        for address in addresses[:-1]:
            with suppress(OSError):
                return socket.create_connection((address, port), min(_CONNECT_SECONDS, self.check()))
        return socket.create_connection((addresses[-1], port), min(_CONNECT_SECONDS, self.check()))


_current: ContextVar[Deadline] = ContextVar("deadline")


class _WatchedConnection(HTTPConnection):
    def getresponse(self) -> Any:
        _current.get().watch(self.sock)
        return super().getresponse()


class _WatchedHTTPSConnection(_WatchedConnection, HTTPSConnection):
    pass


class HTTPPool(urllib3.HTTPConnectionPool):
    """For one request inside each `with Deadline(...)`, which then bounds the wait for the whole response."""

    ConnectionCls = _WatchedConnection


class HTTPSPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _WatchedHTTPSConnection


def _resolve(host: str, port: int, seconds: float) -> list[str]:
    """The system's resolver cannot be interrupted, so it gets a thread that can be left behind."""
    with suppress(ValueError):
        return [str(ipaddress.ip_address(host))]
    found: Future[list[Any]] = Future()

    def ask() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except (OSError, ValueError) as error:
            found.set_exception(error)

    threading.Thread(target=ask, name="resolver", daemon=True).start()
    return [address[0] for *_, address in found.result(seconds)]


class _Watchdog:
    """One thread for all deadlines, so that a call does not pay for starting one."""

    def __init__(self) -> None:
        self._deadlines: set[Deadline] = set()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="deadlines", daemon=True)
                self._thread.start()

    def remove(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.discard(deadline)

    def _run(self) -> None:
        while True:
            time.sleep(_CHECK_EVERY_SECONDS)
            with self._lock:
                for deadline in self._deadlines:
                    if deadline.has_passed:
                        deadline.cut()


_watchdog = _Watchdog()
