"""Runs the checks that take the most time: WebAuthn signatures, and replays of policy."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable
from multiprocessing.pool import AsyncResult, Pool

from audit.proof.content_reader import VerificationError

Check = Callable[[], str | None]  # returns what is wrong, if anything. It has to be picklable

BATCH_SIZE = 200
_BATCH_BYTES = 2**20
_PROCESSES = 2
_MAX_WAITING = 4  # batches


def _first_error(jobs: list[tuple[int, Check]]) -> str | None:
    for index, check in jobs:
        if message := check():
            return f"Entry {index}: {message}"
    return None


class Checker:
    def run(self, index: int, check: Check, *, size: int = 0) -> None:
        """`index` is the entry's, and `size` the bytes of content that the check holds."""
        if message := check():
            raise VerificationError(message)

    def finish(self) -> None:
        """Raises the first VerificationError that `run` has not raised yet."""


class ParallelChecker(Checker):
    """Checks in other processes while the log is read on. A short log starts none."""

    def __init__(self) -> None:
        self._jobs: list[tuple[int, Check]] = []
        self._bytes = 0
        self._waiting: deque[AsyncResult[str | None]] = deque()
        self._pool: Pool | None = None
        self._error: str | None = None

    def run(self, index: int, check: Check, *, size: int = 0) -> None:
        self._jobs.append((index, check))
        self._bytes += size
        if len(self._jobs) == BATCH_SIZE or self._bytes > _BATCH_BYTES:
            quiet = (signal.SIGINT, signal.SIG_IGN)
            self._pool = self._pool or multiprocessing.get_context("spawn").Pool(_PROCESSES, signal.signal, quiet)
            self._waiting.append(self._pool.apply_async(_first_error, (self._jobs,)))
            self._jobs, self._bytes = [], 0
        if len(self._waiting) > _MAX_WAITING and (message := self._waiting.popleft().get()):
            self._error = message
            raise VerificationError(message)

    def finish(self) -> None:
        try:
            errors = (self._error, *(batch.get() for batch in self._waiting), _first_error(self._jobs))
        finally:
            if self._pool:
                self._pool.terminate()
        if message := next(filter(None, errors), None):
            raise VerificationError(message)
