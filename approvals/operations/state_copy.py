"""Copies state between stores, for a backup, a restore or a move. It adds to the target, and turns nothing back."""

from hashlib import sha256
from itertools import batched
from pathlib import Path

from approvals.execution import folder_check, journal
from approvals.identity import authority
from approvals.proposals import last_moves, total_seals
from audit import checkpoints
from audit.stores import Store

MOVED = "state-moved-to"  # a file in a data folder whose state is out of date, as a bucket has taken over
_BATCH_SIZE = 20_000


class Diverged(Exception):
    """Neither store's log is the beginning of the other's."""


def export(source: Store, folder: Path) -> None:
    """The checkpoint comes first, so that the leaves cover it even if another machine signs meanwhile."""
    for name in (checkpoints.FILE, folder_check.FILE):
        if text := source.load(name):
            (folder / name).write_text(text, encoding="utf-8")
    for name in (checkpoints.LEAVES, journal.FILE):
        if source.size(name):
            with (folder / name).open("wb") as file:
                file.writelines(source.read(name))


def merge_records(source: Store, target: Store) -> None:
    """The log's leaves, its checkpoint and the journal. Hold the checkpoint's lock."""
    if not _agree(source, target, checkpoints.LEAVES):
        raise Diverged
    _extend(source, target, checkpoints.LEAVES)
    note, previous = source.load(checkpoints.FILE), target.load(checkpoints.FILE)
    if note and (not previous or _size_of(note) > _size_of(previous)):
        target.replace(checkpoints.FILE, note, previous=previous)
    if _agree(source, target, journal.FILE):
        _extend(source, target, journal.FILE)
    else:
        for piece in source.read(journal.FILE):
            target.append(journal.FILE, piece)


def merge_tables(source: Store, target: Store) -> None:
    for name in (total_seals.TABLE, last_moves.TABLE):
        for names in batched(source.table(name).names(), _BATCH_SIZE, strict=False):
            target.table(name).raise_to(source.table(name).read(names), sync=True)


def merge_counters(source: Store, target: Store) -> None:
    """Call it last: until then, the target is seen to be behind the database."""
    for name in (authority.SUBJECT, folder_check.FILE):
        target.raise_counter(name, source.read_counter(name))


def _agree(one: Store, other: Store, name: str) -> bool:
    """Whether the shorter file is the beginning of the longer."""
    length = min(one.size(name), other.size(name))
    return _digest(one, name, length) == _digest(other, name, length)


def _digest(store: Store, name: str, length: int) -> bytes:
    digest = sha256()
    for piece in store.read(name):
        digest.update(piece[:length])
        if (length := length - len(piece)) <= 0:
            break
    return digest.digest()


def _extend(source: Store, target: Store, name: str) -> None:
    offset = target.size(name)
    for piece in source.read(name, offset):
        target.append_at(name, offset, piece)
        offset += len(piece)


def _size_of(note: str) -> int:
    return int(note.split("\n")[1])
