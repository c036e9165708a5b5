"""Locks on files, with a deadline: the process that holds one may have been stopped."""

import fcntl
import time
from pathlib import Path

WAIT_SECONDS = 3
_WAIT_AGAIN_SECONDS = 0.01
_MAX_PAUSE_SECONDS = 0.02

_timed_out: set[Path] = set()  # and not acquired by this process since


class LockTimeout(TimeoutError):
    pass


def acquire(descriptor: int, path: Path, *, seconds: float | None = None) -> None:
    """By default a lock that has just timed out is hardly waited for, so that callers do not pile up behind it."""
    if seconds is None:
        seconds = _WAIT_AGAIN_SECONDS if path in _timed_out else WAIT_SECONDS
    deadline, pause = time.monotonic() + seconds, 0.0002
    while not _try_to_acquire(descriptor):
        if time.monotonic() >= deadline:
            _timed_out.add(path)
            raise LockTimeout(f"Another process holds {path}, and has not let go.")
        time.sleep(pause)
        pause = min(2 * pause, _MAX_PAUSE_SECONDS)
    _timed_out.discard(path)


def _try_to_acquire(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
