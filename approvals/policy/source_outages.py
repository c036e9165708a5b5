"""Knows which fact sources have stopped answering, so that no one waits out one time-out after another."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

TIME_OUTS_IN_A_ROW = 3
_DOWN_FOR_SECONDS = 10  # after the last of them, unless it answers


class SourceHealth:
    """What this process has seen of one source."""

    def __init__(self) -> None:
        self._time_outs = 0
        self._answered_at = self._timed_out_at = 0.0
        self._probing = threading.Lock()

    @property
    def is_down(self) -> bool:
        return self._time_outs >= TIME_OUTS_IN_A_ROW and time.monotonic() < self._timed_out_at + _DOWN_FOR_SECONDS

    def note_answer(self) -> None:
        self._time_outs, self._answered_at = 0, time.monotonic()

    def note_time_out(self, *, asked_at: float) -> None:
        """If it has answered someone else meanwhile, the question was at fault and not the source."""
        if self._answered_at < asked_at:
            self._time_outs, self._timed_out_at = self._time_outs + 1, time.monotonic()

    def probe(self, ask: Callable[[], object]) -> None:
        """Asks in the background, one call at a time, to learn when it is back."""

        def run() -> None:
            with suppress(Exception):
                ask()
            self._probing.release()

        if self._probing.acquire(blocking=False):
            threading.Thread(target=run, name="source-probe", daemon=True).start()


@lru_cache(256)
def health_of(url_template: str) -> SourceHealth:
    return SourceHealth()
