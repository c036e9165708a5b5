"""Notices a data folder that is not the one which the database has been working with: an emptied one, or a copy.

Its journal would lack what was sent, so after a restore that would be sent again. Every process raises a counter
when it starts, and workers raise it with each heartbeat: first in the folder, and then in the database. So the true
folder is never behind the database, and any other soon is. One that is ahead is no fault here: that is a restore.
"""

import time

from approvals.execution.models import FolderCounter
from audit import alarms, state
from audit.models import Alarm

FILE = "folder-counter"
SUBJECT = "data folder"
CAUSE = "the data folder was emptied or put back, or a process is running on a copy of it"

_TRUSTED_FOR_SECONDS = 1


class _LastCheck:
    """Spares a busy worker the query, for as long as the folder's counter has not fallen."""

    number, at = 0, 0.0


def require_current() -> None:
    """Raises Tampered, in every process, from when any has noticed until the alarm is cleared."""
    if time.monotonic() < _LastCheck.at + _TRUSTED_FOR_SECONDS and 0 < _LastCheck.number <= state.read_counter(FILE):
        return
    _check()


def advance() -> None:
    _raise_to(_check() + 1)


def accept() -> None:
    """Declares this folder to be the true one."""
    _raise_to(max(_in_database(), state.read_counter(FILE)) + 1)


def _check() -> int:
    """Returns the folder's counter, which is read second as it is written first."""
    _LastCheck.at = 0.0
    in_database = _in_database()
    in_folder = state.read_counter(FILE)
    if in_folder < in_database or Alarm.objects.filter(subject=SUBJECT).exists():
        raise alarms.Tampered(SUBJECT, CAUSE)
    _LastCheck.number, _LastCheck.at = in_folder, time.monotonic()
    return in_folder


def _raise_to(number: int) -> None:
    state.raise_counter(FILE, number)
    FolderCounter.objects.bulk_create([FolderCounter(id=1, number=0)], ignore_conflicts=True)
    FolderCounter.objects.filter(id=1, number__lt=number).update(number=number)


def _in_database() -> int:
    return FolderCounter.objects.filter(id=1).values_list("number", flat=True).first() or 0
