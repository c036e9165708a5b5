"""Whether there is room on disk."""

import errno
import os
import shutil
import time
from contextlib import suppress
from functools import lru_cache

from django.conf import settings
from psycopg.errors import DiskFull

from approvals.core import exceptions
from audit import state

MIN_FREE_BYTES = 16 * 2**20
RECENT_SECONDS = 60
_DATABASE_FULL = "database-full"


def data_folder_has_space() -> bool:
    return os.access(settings.DATA_DIR, os.W_OK) and shutil.disk_usage(settings.DATA_DIR).free >= MIN_FREE_BYTES


def require_space() -> None:
    """Without space in the data folder, the log cannot be signed, nor an order journalled before it is sent."""
    if not _cached_has_space(time.monotonic() // 0.1):
        raise exceptions.Unavailable("unavailable", "The console's disk is full. Send the same request again shortly.")


@lru_cache(maxsize=1)
def _cached_has_space(tenth_of_a_second: float) -> bool:
    return data_folder_has_space()


def is_out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def record_if_database_is_full(error: BaseException) -> None:
    """PostgreSQL goes on answering, and tells only those whose write found no room."""
    if isinstance(error.__cause__ or error, DiskFull):
        with suppress(OSError):
            state.path(_DATABASE_FULL).touch()


def database_was_recently_full() -> bool:
    mark = state.path(_DATABASE_FULL)
    return mark.exists() and time.time() - mark.stat().st_mtime < RECENT_SECONDS
