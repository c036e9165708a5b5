"""Notices a data folder that is not the one which the database has been working with: an emptied one, or a copy.

Its journal would lack what was sent, so after a restore that would be sent again. Every process raises a counter
when it starts, and workers raise it with each heartbeat: first in the folder, and then in the database. So the true
folder is never behind the database, and any other soon is. One that is ahead is no fault here: that is a restore.

A bucket is checked in the same way. As it may lose its last writes, the database also notes how long its journal is.
"""

import time

from approvals.execution.models import FolderCounter
from audit import alarms, stores
from audit.models import Alarm

FILE = "folder-counter"
JOURNAL = "sent"
SUBJECT = "data folder"
CAUSE = "the data folder was emptied or put back, or a process is running on a copy of it"

_BUCKET_CAUSE = "the state store lacks something that it acknowledged, or a process is running on another"

_TRUSTED_FOR_SECONDS = 1
_COUNTER, _JOURNAL_SIZE = 1, 2  # rows of FolderCounter


class _LastCheck:
    """Spares a busy worker the query, for as long as the folder's counter has not fallen."""

    number, at = 0, 0.0


def require_current() -> None:
    """Raises Tampered, in every process, from when any has noticed until the alarm is cleared."""
    store = stores.current()
    is_trusted = not store.is_remote and time.monotonic() < _LastCheck.at + _TRUSTED_FOR_SECONDS
    if not (is_trusted and 0 < _LastCheck.number <= store.read_counter(FILE)):
        _check()


def advance() -> None:
    _raise_to(_check() + 1)


def accept() -> None:
    """Declares this folder to be the true one."""
    FolderCounter.objects.filter(id=_JOURNAL_SIZE).delete()
    _raise_to(max(_in_database().get(_COUNTER, 0), stores.current().read_counter(FILE)) + 1)


def leave_others_behind(store: stores.Store) -> None:
    """For a move: from now on, every other store is behind the database."""
    store.raise_counter(FILE, number := store.read_counter(FILE) + 1)
    _raise_in_database(_COUNTER, number)


def note_journal_size(size: int) -> None:
    _raise_in_database(_JOURNAL_SIZE, size)


def is_behind(store: stores.Store) -> bool:
    """The store is read second, as it is written first."""
    known = _in_database()
    if store.read_counter(FILE) < known.get(_COUNTER, 0):
        return True
    return _JOURNAL_SIZE in known and store.size(JOURNAL) < known[_JOURNAL_SIZE]


def _check() -> int:
    """Returns the store's counter."""
    _LastCheck.at = 0.0
    store = stores.current()
    if is_behind(store) or Alarm.objects.filter(subject=SUBJECT).exists():
        raise alarms.Tampered(SUBJECT, _BUCKET_CAUSE if store.is_remote else CAUSE)
    _LastCheck.number, _LastCheck.at = store.read_counter(FILE), time.monotonic()
    return _LastCheck.number


def _raise_to(number: int) -> None:
    stores.current().raise_counter(FILE, number)
    _raise_in_database(_COUNTER, number)


def _raise_in_database(id: int, number: int) -> None:
    FolderCounter.objects.bulk_create([FolderCounter(id=id, number=0)], ignore_conflicts=True)
    FolderCounter.objects.filter(id=id, number__lt=number).update(number=number)


def _in_database() -> dict[int, int]:
    return dict(FolderCounter.objects.values_list("id", "number"))
