"""The state store of several machines: objects in a bucket.

Objects cannot be appended to. So a growing file is one object that holds its end, after a line with the offset of that
end, and segments of a fixed size that hold the rest. A segment is cut only from bytes that were acknowledged before,
so whoever writes it writes the same.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager

from audit import alarms
from audit.stores.base import Store, WriteConflict
from audit.stores.bucket_table import LOST, SUBJECT, BucketTable
from audit.stores.s3 import Bucket

_SEGMENT_BYTES = 2**16  # part of the stored format


class BucketStore(Store):
    is_remote = True

    def __init__(self, bucket: Bucket, *, locks: Store) -> None:
        self._bucket, self._locks = bucket, locks
        self._tables: dict[str, BucketTable] = {}
        self._making_table = threading.Lock()

    def __str__(self) -> str:
        return self._bucket.url

    def locked(self, name: str, *, seconds: float | None = None) -> AbstractContextManager[None]:
        return self._locks.locked(name, seconds=seconds)

    def load(self, name: str) -> str | None:
        found = self._bucket.get(name)
        return found.data.decode() if found else None

    def replace(self, name: str, text: str, *, previous: str | None) -> None:
        def change(stored: bytes | None) -> bytes:
            if (stored and stored.decode()) not in (previous, text):
                raise WriteConflict(f"Another machine has replaced {name} in {self}.")
            return text.encode()

        self._bucket.update(name, change)

    def touch(self, name: str) -> None:
        self._bucket.put(name, secrets.token_hex(8).encode())

    def written_at(self, name: str) -> float | None:
        found = self._bucket.get(name)
        return found.written_at if found else None

    def raise_counter(self, name: str, number: int) -> None:
        self._bucket.update(name, lambda stored: b"%d" % number if number > int(stored or 0) else None)

    def size(self, name: str) -> int:
        offset, end = self._end_of(name)
        return offset + len(end)

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        offset, end = self._end_of(name)
        if start < 0:
            start = max(offset + len(end) + start, 0)
        for begins in range(start - start % _SEGMENT_BYTES, offset, _SEGMENT_BYTES):
            segment = self._bucket.get(_segment_key(name, begins))
            if not segment or len(segment.data) != _SEGMENT_BYTES:
                raise alarms.Tampered(SUBJECT, LOST)
            yield segment.data[max(start - begins, 0) :]
        yield end[max(start - offset, 0) :]

    def append(self, name: str, data: bytes) -> int:
        """If an acknowledgement is lost on its way, the data may be appended twice."""
        return self._append(name, data, None)

    def append_at(self, name: str, offset: int, data: bytes) -> None:
        self._append(name, data, offset)

    def _append(self, name: str, data: bytes, expected_size: int | None) -> int:
        size = 0

        def change(stored: bytes | None) -> bytes:
            nonlocal size
            offset, end = _parse(stored)
            if expected_size not in (None, offset + len(end)):
                raise WriteConflict(f"Another machine has added to {name} in {self}.")
            size = offset + len(end) + len(data)
            while len(end) >= _SEGMENT_BYTES:
                self._bucket.put(_segment_key(name, offset), end[:_SEGMENT_BYTES])
                offset, end = offset + _SEGMENT_BYTES, end[_SEGMENT_BYTES:]
            return b"%d\n%b%b" % (offset, end, data)

        self._bucket.update(name, change)
        return size

    def _end_of(self, name: str) -> tuple[int, bytes]:
        found = self._bucket.get(name)
        return _parse(found.data if found else None)

    def table(self, name: str) -> BucketTable:
        with self._making_table:
            if name not in self._tables:
                self._tables[name] = BucketTable(self._bucket, name)
            return self._tables[name]


def _parse(stored: bytes | None) -> tuple[int, bytes]:
    offset, _, end = (stored or b"0\n").partition(b"\n")
    return int(offset), end


def _segment_key(name: str, offset: int) -> str:
    return f"segments/{name}/{offset:016d}"
