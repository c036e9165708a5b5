"""Stores running totals, and notices when SQL has changed them.

All the rows of one key share a seal, which is a Wegman-Carter MAC: each amount times a secret weight for its currency
and bucket, summed, and hidden under a pad that is new for every write. So a write adds to the seal without reading the
rows, and whatever was wrong before it is still wrong afterwards. The pad covers a version, which is also kept in the
data folder, so rows that are deleted or put back together with their seal are noticed too.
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

from audit import alarms, keys, sql
from audit.counter_table import CounterTable
from audit.proof.canonical import JSON

SUBJECT = "total-"  # and the seal's name
CHANGED = "a running total was changed outside the console"
VERSIONS = CounterTable("totals")
BATCH_SIZE = 200

_PRIME = 2**127 - 1  # far above any amount that a row can hold
_READ = f"""
    SELECT coalesce(s.version, 0), coalesce(s.nonce, ''), coalesce(s.tag, ''),
        (SELECT json_agg(json_build_array(currency, date_part('epoch', bucket), amount::text))
         FROM proposals_total WHERE key = coalesce(wanted.key, s.key)),
        wanted.name, coalesce(wanted.key, s.key, ''),
        (SELECT true FROM audit_alarm WHERE subject = '{SUBJECT}' || wanted.name LIMIT 1)
    FROM json_to_recordset(%s) AS wanted(name text COLLATE "C", key text COLLATE "C")
    LEFT JOIN LATERAL (SELECT * FROM proposals_totalseal WHERE name = wanted.name OFFSET 0) s ON true
"""
_LOCK = """
    INSERT INTO proposals_totalseal AS s (name, key, version, nonce, tag)
    SELECT name, key, 0, '', '' FROM json_to_recordset(%s) AS wanted(name text, key text)
    ON CONFLICT (name) DO UPDATE SET key = excluded.key RETURNING version, nonce, tag, name
"""
_ADD = """
    INSERT INTO proposals_total AS t (key, currency, bucket, amount)
    SELECT key, currency, to_timestamp(bucket), amount
    FROM json_to_recordset(%s) AS new(key text, currency text, bucket bigint, amount numeric)
    ON CONFLICT (key, currency, bucket) DO UPDATE SET amount = t.amount + excluded.amount
"""
_SEAL = """
    UPDATE proposals_totalseal s SET version = new.version, nonce = new.nonce, tag = new.tag
    FROM json_populate_recordset(NULL::proposals_totalseal, %s) new WHERE s.name = new.name AND s.name = ANY(%s)
"""


class Part(NamedTuple):
    """One row of a key, or a change to it."""

    currency: str
    bucket: int  # in seconds since 1970
    amount: int


@dataclass(frozen=True)
class Stored:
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


def name_of(key: str) -> str:
    """A key can hold an account number, which has to be erasable. Its name gives nothing away."""
    return keys.stable_id("total", key)[:32]


def read(wanted: Iterable[str]) -> list[Stored]:
    return _read({name_of(key): key for key in wanted})


def read_named(names: Iterable[str]) -> list[Stored]:
    return _read(dict.fromkeys(names))


def _read(wanted: Mapping[str, str | None]) -> list[Stored]:
    known = VERSIONS.read(wanted)  # before the query, as a version is noted only after its commit
    asked = sql.as_json([{"name": name, "key": key} for name, key in wanted.items()])
    found = []
    for version, nonce, tag, rows, name, key, has_alarm in sql.rows(_READ, asked):
        try:
            parts = [Part(currency, int(bucket), int(amount)) for currency, bucket, amount in rows or ()]
            is_intact = version >= known[name] and _checksum(parts) == _open(name, version, nonce, tag)
        except ValueError:  # NaN, or infinity
            parts, is_intact = [], False
        found.append(Stored(name, key, parts, is_intact, bool(has_alarm)))
    return found


def add(changes: Mapping[str, list[Part]], *, unsealed: Mapping[str, list[Part]]) -> None:
    """It never refuses, so that a rejection or an outcome is recorded whatever state its totals are in."""
    by_name = {name_of(key): key for key in changes}
    # Sorted, so that two transactions never lock the same rows in opposite orders.
    wanted = [{"name": name, "key": key} for name, key in sorted(by_name.items())]
    locked = sql.rows(_LOCK, sql.as_json(wanted)) if wanted else []
    known, seals = VERSIONS.read(by_name), []
    for version, nonce, tag, name in locked:
        checksum: int | None = _open(name, version, nonce, tag) + _checksum(changes[by_name[name]])
        if version < known[name]:
            alarms.raise_alarm(SUBJECT + name, CHANGED)
            checksum = None
        seals.append(_seal(name, max(version, known[name]) + 1, checksum))
    sql.rows(f"WITH added AS ({_ADD}) {_SEAL}", _records({**changes, **unsealed}), sql.as_json(seals), [*by_name])
    transaction.on_commit(lambda: VERSIONS.raise_to({each["name"]: each["version"] for each in seals}), robust=True)


def add_without_sealing(changes: Mapping[str, list[Part]]) -> None:
    """For a rebuild, which ends in `reseal`."""
    sql.rows(_ADD, _records(changes))


def reseal(sealed_keys: Iterable[str]) -> None:
    """Declares the rows that are stored now to be the console's own. Hold authority exclusively."""
    sql.rows("UPDATE proposals_totalseal SET key = '', version = 0 WHERE key <> '' OR version <> 0")
    for names in batched(VERSIONS.names(), BATCH_SIZE, strict=False):
        sql.rows(_LOCK, sql.as_json([{"name": name, "key": ""} for name in names]))
    for some in batched(sealed_keys, BATCH_SIZE, strict=False):
        sql.rows(_LOCK, sql.as_json([{"name": name_of(key), "key": key} for key in some]))
    # Above every earlier version, also where the data folder is new: no total is written once a microsecond.
    newest = time.time_ns() // 1000
    for page in _pages():
        known = VERSIONS.read(page)
        seals = [
            _seal(each.name, max(newest, known[each.name] + 1), _checksum(each.parts)) for each in read_named(page)
        ]
        sql.rows(_SEAL, sql.as_json(seals), [*page])
    transaction.on_commit(_note_versions)


def move_to(secret: bytes) -> None:
    """Seals the intact totals with a new secret. The others fit neither secret."""
    for page in _pages():
        intact = [each for each in read_named(page) if each.is_intact]
        with keys.sealing_with(secret):
            seals = [_seal(each.name, page[each.name] + 1, _checksum(each.parts)) for each in intact]
        sql.rows(_SEAL, sql.as_json(seals), [*page])
    transaction.on_commit(_note_versions)


def _pages() -> Iterator[dict[str, int]]:
    """The version of every seal, by its name."""
    after = ""
    query = f"SELECT name, version FROM proposals_totalseal WHERE name > %s ORDER BY name LIMIT {BATCH_SIZE}"
    while found := sql.rows(query, after):
        after = found[-1][0]
        if page := {name: version for name, version in found if _is_hex(name)}:
            yield page


def _note_versions() -> None:
    for page in _pages():
        VERSIONS.raise_to(page)


def _records(changes: Mapping[str, list[Part]]) -> str:
    return sql.as_json(
        [
            {"key": key, "currency": currency, "bucket": bucket, "amount": str(amount)}
            for key, parts in sorted(changes.items())
            for currency, bucket, amount in sorted(parts)
        ]
    )


def _seal(name: str, version: int, checksum: int | None) -> JSON:
    """With no checksum, a seal that fits no rows."""
    nonce = secrets.token_hex(12)
    tag = secrets.randbelow(_PRIME) if checksum is None else (checksum + _pad(name, version, nonce)) % _PRIME
    return {"name": name, "version": version, "nonce": nonce, "tag": f"{tag:032x}"}


def _open(name: str, version: int, nonce: str, tag: str) -> int:
    """The checksum that a seal vouches for. A key that was never written has no rows."""
    if not version:
        return 0
    return ((int(tag, 16) if _is_hex(tag) else 0) - _pad(name, version, nonce)) % _PRIME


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
