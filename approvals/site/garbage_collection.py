"""A server collects garbage seldom while it is busy, and hands memory back once it has come to rest."""

import ctypes
import gc
import threading
import time

_CHECK_EVERY_SECONDS = 3
_BUSY_SECONDS = 0.3  # of processor time between two checks


def configure() -> None:
    """What is loaded by now stays for good, and a batch makes many objects that need no collector."""
    gc.freeze()
    gc.set_threshold(20_000)
    threading.Thread(target=_collect_after_bursts, name="memory", daemon=True).start()


def _collect_after_bursts() -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)  # glibc keeps what was freed until it is asked
    was_busy = False
    while True:
        before = time.process_time()
        time.sleep(_CHECK_EVERY_SECONDS)
        is_busy = time.process_time() - before > _BUSY_SECONDS
        if was_busy and not is_busy:
            gc.collect()
            trim(0)
        was_busy = is_busy
