"""The state store holds what neither SQL nor a restored backup may turn back. It is the data folder, or a bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from django.conf import settings

from audit.stores.base import Store, StoreUnavailable
from audit.stores.folder import FolderStore

__all__ = ["Store", "StoreUnavailable", "current", "is_urgent", "urgent"]

_urgent = ContextVar("urgent", default=False)


def current() -> Store:
    if settings.STATE_BUCKET:
        return _bucket(settings.STATE_BUCKET, settings.DATA_DIR, is_urgent())
    return _folder(settings.DATA_DIR)


@contextmanager
def urgent() -> Iterator[None]:
    """For work that goes on without the store, and so hardly waits for it."""
    token = _urgent.set(True)
    try:
        yield
    finally:
        _urgent.reset(token)


def is_urgent() -> bool:
    return _urgent.get()


@cache
def _folder(directory: Path) -> Store:
    return FolderStore(Path(directory))


@cache
def _bucket(address: tuple[str, ...], directory: Path, is_urgent: bool) -> Store:
    # Imported late, so that a console on one machine never loads obstore.
    from audit.stores.bucket import BucketStore
    from audit.stores.s3 import Bucket

    return BucketStore(Bucket(*address, seconds=0.5 if is_urgent else 4), locks=_folder(directory))
