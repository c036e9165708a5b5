"""Reads the log into the search index and the tallies, behind the main cycle and never inside it."""

import time
from contextlib import suppress

import orjson
from django.db import transaction

from approvals.oversight import cases
from approvals.oversight.models import Progress
from audit import alarms, checkpoints, gathering, sql, tree

LOCK = "index"

_AT_ONCE = 500
_FOR_A_PAGE = 200


def size() -> int:
    [(count,)] = sql.rows("SELECT coalesce(max(size), 0) FROM oversight_progress")
    return int(count)


def catch_up() -> None:
    while step(_AT_ONCE):
        pass


def complete() -> None:
    """For an export, which has to be whole: waits until all that was committed has been read."""
    _, checkpoint = gathering.sequenced()
    while size() < checkpoint.size:
        if not step(_AT_ONCE):
            time.sleep(0.05)


def freshen() -> int:
    """For a page: reads what has only just happened, and returns how many entries are still to be read."""
    with suppress(alarms.Tampered):  # the alarm shows on the page, and now is when the page is needed
        if tree.has_pending():
            checkpoints.advance()
    step(_FOR_A_PAGE)
    return max(tree.size() - size(), 0)


def step(most: int) -> bool:
    """False if there was nothing to read, or someone else is reading."""
    if size() >= tree.size():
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
        cases.Batch([(index, orjson.loads(raw), at) for index, raw, at in rows], progress.signed).save()
        progress.size = end
        progress.save()
    return True
