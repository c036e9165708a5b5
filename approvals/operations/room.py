"""Whether there is room on disk."""

import errno
import os
import shutil

from django.conf import settings

LEAST_BYTES = 16 * 2**20


def in_data_folder() -> bool:
    return os.access(settings.DATA_DIR, os.W_OK) and shutil.disk_usage(settings.DATA_DIR).free >= LEAST_BYTES


def ran_out(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
