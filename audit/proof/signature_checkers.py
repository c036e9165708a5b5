"""Checks WebAuthn signatures, which is most of the work where each proposal has one of its own."""

import multiprocessing
import signal
from collections import deque
from multiprocessing.pool import AsyncResult, Pool

from audit.proof import content_reader, signatures
from audit.proof.canonical import JSON
from audit.proof.content_reader import VerificationError
from audit.proof.payment_dialog import PaymentDialog

# The entry's index, the signature, the person, their public key, and what the browser must have shown
Job = tuple[int, JSON, str, str, PaymentDialog | None]

BATCH_SIZE = 200
_PROCESSES = 2
_MAX_WAITING = 4  # batches


def _error_in(signature: JSON, person: str, public_key: str, dialog: PaymentDialog | None) -> str | None:
    try:
        signatures.verify(signature, person=person, public_key=public_key, dialog=dialog)
    except content_reader.MALFORMED as error:  # of which InvalidCredential is one
        return f"The signature by {person} does not verify. {error}"
    return None


def _first_error(jobs: list[Job]) -> str | None:
    for index, signature, person, public_key, dialog in jobs:
        if message := _error_in(signature, person, public_key, dialog):
            return f"Entry {index}: {message}"
    return None


class SignatureChecker:
    def check(self, index: int, signature: JSON, person: str, public_key: str, dialog: PaymentDialog | None) -> None:
        if message := _error_in(signature, person, public_key, dialog):
            raise VerificationError(message)

    def finish(self) -> None:
        """Raises the first VerificationError that `check` has not raised yet."""


class ParallelSignatureChecker(SignatureChecker):
    """Checks in other processes while the log is read on. A short log starts none."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._waiting: deque[AsyncResult[str | None]] = deque()
        self._pool: Pool | None = None
        self._error: str | None = None

    def check(self, index: int, signature: JSON, person: str, public_key: str, dialog: PaymentDialog | None) -> None:
        self._jobs.append((index, signature, person, public_key, dialog))
        if len(self._jobs) == BATCH_SIZE:
            quiet = (signal.SIGINT, signal.SIG_IGN)
            self._pool = self._pool or multiprocessing.get_context("spawn").Pool(_PROCESSES, signal.signal, quiet)
            self._waiting.append(self._pool.apply_async(_first_error, (self._jobs,)))
            self._jobs = []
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
