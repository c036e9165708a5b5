"""State that is kept in the data folder, where neither SQL nor a restored backup can turn it back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from audit import file_locks


def path(name: str) -> Path:
    return Path(settings.DATA_DIR) / name


def load(name: str) -> str | None:
    try:
        return path(name).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None


def store(name: str, text: str) -> None:
    """Whole or not at all, and on disk when it returns. The caller holds `locked`."""
    draft = path(f"{name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path(name))
    sync(settings.DATA_DIR)


def sync(directory: Path) -> None:
    """Puts a rename on disk."""
    folder = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def locked(name: str, *, seconds: float | None = None) -> Iterator[None]:
    """Raises LockTimeout if another process holds it for too long."""
    with path(f"{name}.lock").open("w") as lock:
        file_locks.acquire(lock.fileno(), path(f"{name}.lock"), seconds=seconds)
        yield


def read_counter(name: str) -> int:
    """A number that only ever rises."""
    return int(load(name) or 0)


def raise_counter(name: str, number: int) -> None:
    if number > read_counter(name):
        with locked(name):
            store(name, str(max(number, read_counter(name))))
