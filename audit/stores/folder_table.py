"""A table of counters in one file of the data folder.

The file is a hash table. A name belongs to one column of pages, and takes the first free slot in it, so finding one
among a million reads about 30 KB. Readers take no lock.
"""

import fcntl
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from struct import Struct

from audit import file_locks
from audit.stores.base import CounterTable

_SLOT = Struct(">16sQ8x")  # 32 bytes, so that none lies across two sectors
_FREE = bytes(16)
_PAGE = 32 * _SLOT.size
_COLUMNS = 1024


@dataclass(frozen=True)
class FolderTable(CounterTable):
    path: Path

    def exists(self) -> bool:
        return self.path.exists()

    def read(self, names: Collection[str]) -> dict[str, int]:
        if not names or not self.exists():
            return dict.fromkeys(names, 0)
        with self.path.open("rb", buffering=0) as file:
            return {name: _find(file.fileno(), bytes.fromhex(name))[1] for name in names}

    def raise_to(self, numbers: Mapping[str, int], *, sync: bool = False) -> None:
        if not numbers:
            return
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "r+b", buffering=0):
            file_locks.acquire(descriptor, self.path)
            for name, number in numbers.items():
                offset, stored = _find(descriptor, raw := bytes.fromhex(name))
                if number > stored:
                    os.pwrite(descriptor, _SLOT.pack(raw, number), offset)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            if sync:
                os.fsync(descriptor)

    def names(self) -> Iterator[str]:
        if self.exists():
            with self.path.open("rb") as file:
                while page := file.read(_PAGE):
                    yield from (name.hex() for name, _ in _SLOT.iter_unpack(page) if name != _FREE)

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)


def _find(descriptor: int, name: bytes) -> tuple[int, int]:
    """The offset of the name's slot, or of the free one that it would take, and its number."""
    column = int.from_bytes(name[:4]) % _COLUMNS
    for start in count(column * _PAGE, _COLUMNS * _PAGE):
        page = os.pread(descriptor, _PAGE, start).ljust(_PAGE, b"\0")
        if name in page or page.endswith(bytes(_SLOT.size)):
            for place, (stored, number) in enumerate(_SLOT.iter_unpack(page)):
                if stored in (name, _FREE):
                    return start + place * _SLOT.size, number
    raise AssertionError("every column ends in a free slot")
