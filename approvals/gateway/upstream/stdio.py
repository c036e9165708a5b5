"""A server that the worker starts, and speaks to over its standard input and output."""

import json
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import IO

from approvals.gateway.upstream import base
from approvals.gateway.upstream.base import MAX_MESSAGE_BYTES, NoReply, NotSent
from audit.proof.canonical import JSON

_PAUSE_SECONDS = 0.002  # after output that answers no request, so that a flood cannot take the worker's time
_LAST_WORDS_BYTES = 2000
_WRITE_SECONDS = 5
_EXIT_SECONDS = 1


class StdioConnection(base.Connection):
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        self._process, self._input = process, process.stdin
        os.set_blocking(self._input.fileno(), False)
        self._writing, self._lock = threading.Lock(), threading.Lock()
        self._pending: dict[int, Future[JSON]] = {}
        self._why_ended = ""
        self._errors = threading.Thread(target=self._read_errors, args=(process.stderr,), daemon=True)
        self._errors.start()
        threading.Thread(target=self._read_output, args=(process.stdout,), daemon=True).start()

    def request(self, message: JSON, headers: Mapping[str, str], seconds: float) -> JSON:
        deadline, reply = time.monotonic() + seconds, Future[JSON]()
        with self._lock:
            if self.has_ended:
                raise NotSent(self._why_ended)
            self._pending[message["id"]] = reply
        try:
            self._write(message, deadline)
            return reply.result(deadline - time.monotonic())
        except TimeoutError:
            raise NoReply(base.TOO_SLOW) from None
        finally:
            with self._lock:
                self._pending.pop(message["id"], None)

    def notify(self, message: JSON, headers: Mapping[str, str]) -> None:
        self._write(message, time.monotonic() + _WRITE_SECONDS)

    def close(self) -> None:
        self._end("The server was stopped before it had answered.")

    def _write(self, message: JSON, deadline: float) -> None:
        unwritten = memoryview(json.dumps(message).encode() + b"\n")
        try:
            with self._writing:
                writable = select.poll()
                writable.register(self._input, select.POLLOUT)
                while unwritten and writable.poll(1000 * max(deadline - time.monotonic(), 0)):
                    unwritten = unwritten[os.write(self._input.fileno(), unwritten) :]
        except OSError, ValueError:
            pass
        if unwritten:  # and half a line would spoil the next
            self._end("The server stopped reading its input.")
            raise NotSent("The server has stopped, or does not read its input.")

    def _read_output(self, output: IO[bytes]) -> None:
        why = "The server stopped before it had answered."
        with output:
            while (line := output.readline(MAX_MESSAGE_BYTES + 1)) and not self.has_ended:
                if len(line) > MAX_MESSAGE_BYTES:
                    why = base.TOO_LARGE
                    break
                if not self._deliver(message := base.parse(line)):
                    time.sleep(_PAUSE_SECONDS * (1 + len(line) // 2**14))
                    if answer := self._take_notice(message):
                        with suppress(NoReply):
                            self.notify(answer, {})
            self._errors.join(0.2)
            self._end(why)

    def _deliver(self, message: JSON) -> bool:
        if not base.is_response(message) or not isinstance(message.get("id"), int):
            return False
        with self._lock:
            if waiting := self._pending.pop(message["id"], None):
                waiting.set_result(message)
        return waiting is not None

    def _read_errors(self, errors: IO[bytes]) -> None:
        tail = b""
        with errors:
            while chunk := os.read(errors.fileno(), 2**16):
                tail = (tail + chunk)[-_LAST_WORDS_BYTES:]
                self.last_words = tail.decode(errors="replace")
                time.sleep(_PAUSE_SECONDS)

    def _end(self, why: str) -> None:
        with self._lock:
            if self.has_ended:
                return
            self.has_ended, self._why_ended = True, why
            while self._pending:
                self._pending.popitem()[1].set_exception(NoReply(why))
        self._signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._signal(signal.SIGKILL)
        self._process.wait()
        with self._writing:
            self._input.close()

    def _signal(self, number: int) -> None:
        """Its whole group, as `npx` and the like start the server as a child."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)
