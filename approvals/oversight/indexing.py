"""Reads the log into the search index and the tallies, behind the main cycle and never inside it."""

import time
from contextlib import suppress

import orjson
from django.db import transaction

from approvals.oversight import index_batch
from approvals.oversight.models import Progress
from audit import alarms, checkpoints, evidence, sql, tree

LOCK = "index"

_BATCH_SIZE = 500
_FOR_A_PAGE = 200


def indexed_size() -> int:
    [(count,)] = sql.rows("SELECT coalesce(max(size), 0) FROM oversight_progress")
    return int(count)


def is_behind() -> bool:
    return indexed_size() < tree.size()


def catch_up() -> None:
    while index_next(_BATCH_SIZE):
        pass


def wait_until_complete() -> None:
    """For an export, which has to be whole: waits until all that was committed has been read."""
    _, checkpoint = evidence.current_checkpoint()
    while indexed_size() < checkpoint.size:
        if not index_next(_BATCH_SIZE):
            time.sleep(0.05)


def update_for_page() -> int:
    """For a page: reads what has only just happened, and returns how many entries are still to be read."""
    with suppress(alarms.Tampered):  # the alarm shows on the page, and now is when the page is needed
        if tree.has_pending():
            checkpoints.advance()
    index_next(_FOR_A_PAGE)
    return max(tree.size() - indexed_size(), 0)


def index_next(most: int) -> bool:
    """False if there was nothing to read, or someone else is reading."""
    if not is_behind():
        return False
    with transaction.atomic():
        if sql.rows("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", LOCK) != [(True,)]:
            return False
        progress, _ = Progress.objects.get_or_create(id=1)
        end = min(progress.size + most, tree.size())
        rows = sql.rows(
            "SELECT index, e.raw, e.time FROM audit_leaf, LATERAL (SELECT * FROM audit_entry WHERE id = entry_id"
            " LIMIT 1) e WHERE index >= %s AND index < %s ORDER BY index",
            progress.size,
            end,
        )
        index_batch.IndexBatch([(index, orjson.loads(raw), at) for index, raw, at in rows], progress.signed).save()
        progress.size = end
        progress.save()
    return True
