"""A table of counters in a bucket, where a batch of any size costs one write.

One object, the head, holds the numbers that were raised lately. When they are many, they are merged into up to 256
shards, and only then taken out of the head. So whoever reads the head first and the shards second misses none.
"""

import logging
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial

import orjson

from audit import alarms
from audit.stores.base import CounterTable, StoreUnavailable
from audit.stores.s3 import Bucket

SUBJECT = "state store"
LOST = "the state store lacks something that it acknowledged"
MAX_RECENT = 1000

logger = logging.getLogger(__name__)

_CALLS_AT_ONCE = 16
_RETRY_SECONDS = 1


@dataclass
class _Head:
    prefix: str = field(default_factory=lambda: secrets.token_hex(8))  # of its shards; `clear` starts another
    merge: str = ""  # new with each merge, so shards can be cached by it
    shards: list[str] = field(default_factory=list)
    recent: dict[str, int] = field(default_factory=dict)


class BucketTable(CounterTable):
    def __init__(self, bucket: Bucket, name: str) -> None:
        self._bucket, self._name = bucket, name
        self._cached_shard = lru_cache(maxsize=256)(self._fetch_shard)
        self._unsaved: dict[str, int] = {}
        self._adding, self._saving = threading.Lock(), threading.Lock()
        self._merging, self._retrying = threading.Lock(), threading.Lock()

    def exists(self) -> bool:
        return self._bucket.get(self._name) is not None

    def read(self, names: Collection[str]) -> dict[str, int]:
        if not names:
            return {}
        head = self._head()
        wanted = list({name[:2] for name in names}.intersection(head.shards))
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as threads:
            shards = dict(zip(wanted, threads.map(partial(self._shard, head), wanted), strict=True))
        if None in shards.values():
            raise alarms.Tampered(SUBJECT, LOST)
        return {name: max(head.recent.get(name, 0), (shards.get(name[:2]) or {}).get(name, 0)) for name in names}

    def names(self) -> Iterator[str]:
        head = self._head()
        yield from head.recent
        for shard in head.shards:
            if (numbers := self._shard(head, shard)) is None:
                raise alarms.Tampered(SUBJECT, LOST)
            yield from numbers.keys() - head.recent.keys()

    def clear(self) -> None:
        self._bucket.update(self._name, lambda _: orjson.dumps(_Head()))

    def raise_to(self, numbers: Mapping[str, int], *, sync: bool = False) -> None:
        """It follows a commit that cannot be undone. So if it raises, this process also keeps trying."""
        with self._adding:
            _raise_all(self._unsaved, numbers)
        try:
            self._save()
        except StoreUnavailable:
            if self._retrying.acquire(blocking=False):
                threading.Thread(target=self._retry, daemon=True).start()
            raise

    def _retry(self) -> None:
        time.sleep(_RETRY_SECONDS)
        self._retrying.release()
        with suppress(StoreUnavailable):
            self.raise_to({})

    def _save(self) -> None:
        """Threads that arrive during one write share the next."""
        head = _Head()

        def change(stored: bytes | None) -> bytes:
            nonlocal head
            head = _parse(stored)
            _raise_all(head.recent, saving)
            return orjson.dumps(head)

        with self._saving:
            with self._adding:
                saving = dict(self._unsaved)
            if saving:
                self._bucket.update(self._name, change)
                with self._adding:
                    self._unsaved = _above(self._unsaved, saving)
        if len(head.recent) > MAX_RECENT and self._merging.acquire(blocking=False):
            try:
                self._merge(head)
            except StoreUnavailable as error:  # all is in the head still, for the next write to merge
                logger.warning("%s", error)
            finally:
                self._merging.release()

    def _merge(self, head: _Head) -> None:
        by_shard: dict[str, dict[str, int]] = defaultdict(dict)
        for name, number in head.recent.items():
            by_shard[name[:2]][name] = number

        def merge_shard(shard: str) -> None:
            def change(stored: bytes | None) -> bytes | None:
                if stored is None and shard in head.shards:
                    return None  # it stays missing, for readers to raise the alarm
                return orjson.dumps(_raise_all(orjson.loads(stored or b"{}"), by_shard[shard]))

            self._bucket.update(self._shard_key(head.prefix, shard), change)

        def take_out(stored: bytes | None) -> bytes | None:
            if (now := _parse(stored)).prefix != head.prefix:
                return None
            shards = sorted({*now.shards, *by_shard})
            return orjson.dumps(_Head(now.prefix, secrets.token_hex(8), shards, _above(now.recent, head.recent)))

        with ThreadPoolExecutor(_CALLS_AT_ONCE) as threads:
            list(threads.map(merge_shard, by_shard))
        self._bucket.update(self._name, take_out)

    def _head(self) -> _Head:
        found = self._bucket.get(self._name)
        return _parse(found.data if found else None)

    def _shard(self, head: _Head, shard: str) -> dict[str, int] | None:
        try:
            numbers: dict[str, int] = orjson.loads(self._cached_shard(self._shard_key(head.prefix, shard), head.merge))
        except KeyError:
            return None
        return numbers

    def _fetch_shard(self, key: str, merge: str) -> bytes:
        if not (found := self._bucket.get(key)):
            raise KeyError(key)
        return found.data

    def _shard_key(self, prefix: str, shard: str) -> str:
        return f"shards/{self._name}/{prefix}/{shard}"


def _parse(stored: bytes | None) -> _Head:
    return _Head(**orjson.loads(stored or b"{}"))


def _raise_all(numbers: dict[str, int], to: Mapping[str, int]) -> dict[str, int]:
    numbers.update(_above(to, numbers))
    return numbers


def _above(numbers: Mapping[str, int], others: Mapping[str, int]) -> dict[str, int]:
    return {name: number for name, number in numbers.items() if number > others.get(name, 0)}
