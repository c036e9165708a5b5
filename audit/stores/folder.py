"""The state store of one machine: files in the data folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from audit import file_locks, state
from audit.stores.base import Store
from audit.stores.folder_table import FolderTable

_PIECE_BYTES = 2**18


class FolderStore(Store):
    is_remote = False

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __str__(self) -> str:
        return str(self._directory)

    @contextmanager
    def locked(self, name: str, *, seconds: float | None = None) -> Iterator[None]:
        with (path := self._directory / f"{name}.lock").open("w") as lock:
            file_locks.acquire(lock.fileno(), path, seconds=seconds)
            yield

    def load(self, name: str) -> str | None:
        try:
            return (self._directory / name).read_text(encoding="utf-8")
        except FileNotFoundError:
            return None

    def replace(self, name: str, text: str, *, previous: str | None) -> None:
        state.write(self._directory / name, text)

    def touch(self, name: str) -> None:
        (self._directory / name).touch()

    def written_at(self, name: str) -> float | None:
        try:
            return (self._directory / name).stat().st_mtime
        except FileNotFoundError:
            return None

    def raise_counter(self, name: str, number: int) -> None:
        if number > self.read_counter(name):
            with self.locked(name):
                state.write(self._directory / name, str(max(number, self.read_counter(name))))

    def size(self, name: str) -> int:
        try:
            return (self._directory / name).stat().st_size
        except FileNotFoundError:
            return 0

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        if (path := self._directory / name).exists():
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) + start, 0) if start < 0 else start)
                yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    def append(self, name: str, data: bytes) -> int:
        return self._append(name, data, None)

    def append_at(self, name: str, offset: int, data: bytes) -> None:
        self._append(name, data, offset)

    def _append(self, name: str, data: bytes, offset: int | None) -> int:
        descriptor = os.open(self._directory / name, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            if offset is not None:
                file.truncate(offset)  # a crash may have left part of a record
            file.write(data)
            file.flush()
            os.fsync(descriptor)
            return os.fstat(descriptor).st_size

    def table(self, name: str) -> FolderTable:
        return FolderTable(self._directory / name)
