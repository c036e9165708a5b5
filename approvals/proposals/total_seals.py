"""Stores running totals, and notices when SQL has changed them.

All the rows of one key share a seal, which is a Wegman-Carter MAC: each amount times a secret weight for its currency
and bucket, summed, and hidden under a pad that is new for every write. So a write adds to the seal without reading the
rows, and whatever was wrong before it is still wrong afterwards. The pad covers a version, which is also kept in the
state store, so rows that are deleted or put back together with their seal are noticed too.
"""

import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from approvals.proposals import queries
from approvals.proposals.models import TotalSeal
from approvals.proposals.queries import Seal
from audit import alarms, keys, stores
from audit.stores.base import CounterTable

SUBJECT = queries.TOTAL_ALARM_PREFIX
CHANGED = "a running total was changed outside the console"
TABLE = "totals"
BATCH_SIZE = 200

_PRIME = 2**127 - 1  # far above any amount that a row can hold


class Part(NamedTuple):
    """One row of a key, or a change to it."""

    currency: str
    bucket: int  # in seconds since 1970
    amount: int


@dataclass(frozen=True)
class StoredTotal:
    name: str
    key: str
    parts: list[Part]
    is_intact: bool
    has_alarm: bool

    def verify(self) -> bool:
        """Whether anything may rest on it. Raises an alarm if it is not intact."""
        if not self.is_intact and not self.has_alarm:
            alarms.raise_alarm(SUBJECT + self.name, CHANGED)
        return self.is_intact and not self.has_alarm


def saved_versions() -> CounterTable:
    return stores.current().table(TABLE)


def name_of(key: str) -> str:
    """A key can hold an account number, which has to be erasable. Its name gives nothing away."""
    return keys.stable_id("total", key)[:32]


def read(total_keys: Iterable[str]) -> list[StoredTotal]:
    return _read({name_of(key): key for key in total_keys})


def read_named(names: Iterable[str]) -> list[StoredTotal]:
    return _read(dict.fromkeys(names))


def _read(keys_by_name: Mapping[str, str | None]) -> list[StoredTotal]:
    known = saved_versions().read(keys_by_name)  # before the query, as a version is saved there only after its commit
    found = []
    for seal, key, rows, has_alarm in queries.read_totals(keys_by_name):
        try:
            parts = [Part(currency, int(bucket), int(amount)) for currency, bucket, amount in rows]
            is_intact = seal.version >= known[seal.name] and _checksum(parts) == _sealed_checksum(seal)
        except ValueError:  # NaN, or infinity
            parts, is_intact = [], False
        found.append(StoredTotal(seal.name, key, parts, is_intact, has_alarm))
    return found


def add(changes: Mapping[str, list[Part]], *, unsealed: Mapping[str, list[Part]]) -> None:
    """It never refuses, so that a rejection or an outcome is recorded whatever state its totals are in."""
    by_name = {name_of(key): key for key in changes}
    locked = queries.lock_seals(by_name)
    known, seals = saved_versions().read(by_name), []
    for old in locked:
        checksum: int | None = _sealed_checksum(old) + _checksum(changes[by_name[old.name]])
        if old.version < known[old.name]:
            alarms.raise_alarm(SUBJECT + old.name, CHANGED)
            checksum = None
        seals.append(_seal(old.name, max(old.version, known[old.name]) + 1, checksum))
    queries.add_to_totals_and_update_seals({**changes, **unsealed}, seals)
    transaction.on_commit(lambda: saved_versions().raise_to({seal.name: seal.version for seal in seals}), robust=True)


def add_without_sealing(changes: Mapping[str, list[Part]]) -> None:
    """For a rebuild, which ends in `reseal`."""
    queries.add_to_totals(changes)


def reseal(sealed_keys: Iterable[str]) -> None:
    """Declares the rows that are stored now to be the console's own. Hold authority exclusively."""
    TotalSeal.objects.exclude(key="", version=0).update(key="", version=0)
    for names in batched(saved_versions().names(), BATCH_SIZE, strict=False):
        queries.lock_seals(dict.fromkeys(names, ""))
    for some in batched(sealed_keys, BATCH_SIZE, strict=False):
        queries.lock_seals({name_of(key): key for key in some})
    # Above every earlier version, also where the data folder is new: no total is written once a microsecond.
    newest = time.time_ns() // 1000
    for page in _pages():
        known = saved_versions().read(page)
        seals = [
            _seal(each.name, max(newest, known[each.name] + 1), _checksum(each.parts)) for each in read_named(page)
        ]
        queries.update_seals(seals)
    transaction.on_commit(_save_versions)


def move_to(secret: bytes) -> None:
    """Seals the intact totals with a new secret. The others fit neither secret."""
    for page in _pages():
        intact = [each for each in read_named(page) if each.is_intact]
        with keys.sealing_with(secret):
            seals = [_seal(each.name, page[each.name] + 1, _checksum(each.parts)) for each in intact]
        queries.update_seals(seals)
    transaction.on_commit(_save_versions)


def _pages() -> Iterator[dict[str, int]]:
    """The version of every seal, by its name."""
    after = ""
    versions = TotalSeal.objects.order_by("name").values_list("name", "version")
    while found := list(versions.filter(name__gt=after)[:BATCH_SIZE]):
        after = found[-1][0]
        if page := {name: version for name, version in found if _is_hex(name)}:
            yield page


def _save_versions() -> None:
    for page in _pages():
        saved_versions().raise_to(page)


def _seal(name: str, version: int, checksum: int | None) -> Seal:
    """With no checksum, a seal that fits no rows."""
    nonce = secrets.token_hex(12)
    tag = secrets.randbelow(_PRIME) if checksum is None else (checksum + _pad(name, version, nonce)) % _PRIME
    return Seal(name, version, nonce, f"{tag:032x}")


def _sealed_checksum(seal: Seal) -> int:
    """The checksum that a seal vouches for. A key that was never written has no rows."""
    if not seal.version:
        return 0
    tag = int(seal.tag, 16) if _is_hex(seal.tag) else 0
    return (tag - _pad(seal.name, seal.version, seal.nonce)) % _PRIME


def _is_hex(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32}", text))


def _pad(name: str, version: int, nonce: str) -> int:
    return int(keys.mac("total pad", name, version, nonce), 16)


def _checksum(parts: Collection[Part]) -> int:
    secret = settings.CONSOLE_SECRET
    return sum(amount * _weight(secret, currency, bucket) for currency, bucket, amount in parts) % _PRIME


@lru_cache(maxsize=8192)
def _weight(secret: bytes, currency: str, bucket: int) -> int:
    """The secret is an argument so that a rotation misses the cache."""
    return int(keys.mac("total weight", currency, bucket), 16) % _PRIME
