"""Reads the log into the search index and the daily counts, after the transactions that wrote it."""

import time
from collections.abc import Callable
from contextlib import suppress

import orjson
from django.db import transaction

from approvals.execution.models import BankReport
from approvals.identity import time_zone
from approvals.oversight import index_batch
from approvals.oversight.models import DailyCount, IndexProgress, SearchEntry
from approvals.oversight.queries.index import entries_between, indexed_size, try_lock
from audit import alarms, checkpoints, evidence, tree
from audit.file_locks import LockTimeout

LOCK = "index"

_FORMAT = 2  # raise it when a proposal is to be indexed differently
_BATCH_SIZE = 500
_PAGE_BATCH_SIZE = 200
_STALL_SECONDS = 10


def is_behind() -> bool:
    return indexed_size() < tree.size()


def catch_up() -> None:
    while index_next(_BATCH_SIZE):
        pass


def wait_until_complete(report: Callable[[int, int], None] | None = None) -> None:
    """For an export, which has to be whole: waits until all that was committed has been read."""
    _, checkpoint = evidence.current_checkpoint()
    size, deadline = -1, 0.0
    while (reached := indexed_size()) < checkpoint.size:
        if report:
            report(reached, checkpoint.size)
        if reached != size:  # it falls when the log is read again
            size, deadline = reached, time.monotonic() + _STALL_SECONDS
        elif time.monotonic() > deadline:
            raise LockTimeout("Another process holds the search index, and is making no progress.")
        if not index_next(_BATCH_SIZE):
            time.sleep(0.05)


def update_for_page() -> int:
    """For a page: reads what has only just happened, and returns how many entries are still to be read."""
    with suppress(alarms.Tampered, LockTimeout):  # now is when the page is needed, and it shows any alarm
        if tree.has_pending():
            checkpoints.advance()
    index_next(_PAGE_BATCH_SIZE)
    return max(tree.size() - indexed_size(), 0)


def index_next(limit: int) -> bool:
    """False if there was nothing to read, or someone else is reading."""
    if not is_behind():
        return False
    with transaction.atomic():
        if not try_lock(LOCK):
            return False
        progress, _ = IndexProgress.objects.get_or_create(id=1)
        zone = time_zone.current()
        _start_again_if_outdated(progress, zone.key)
        end = min(progress.size + limit, tree.size())
        rows = entries_between(progress.size, end)
        entries = [(index, orjson.loads(raw), at) for index, raw, at in rows]
        index_batch.IndexBatch(entries, progress.signed, zone).save()
        progress.size = end
        progress.save()
    return True


def _start_again_if_outdated(progress: IndexProgress, zone: str) -> None:
    """Days are those of one time zone. Reports from before an upgrade are booked without an entry in the log."""
    basis = f"{_FORMAT} {zone} {BankReport.objects.filter(is_booked=False).exists()}"
    if progress.basis != basis:
        SearchEntry.objects.all().delete()
        DailyCount.objects.all().delete()
        progress.furthest = max(progress.furthest, progress.size)
        progress.size, progress.signed, progress.basis = 0, {}, basis
