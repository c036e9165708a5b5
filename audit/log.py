"""Appends to the log, in the same transaction as the change that an entry describes."""

from contextlib import ExitStack
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from django.db import connection, transaction
from django.utils import timezone

from audit import alarms, keys, queries
from audit.content import Contents
from audit.models import Alarm
from audit.proof import canonical, formats, kinds, merkle
from audit.proof.canonical import JSON


class Transaction:
    """A database transaction that commits together with its log entries, or not at all."""

    def __init__(self) -> None:
        self.contents = Contents()
        self._new_contents: dict[bytes, bytes] = {}
        self._entries: list[JSON] = []
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            exits.callback(record_alarms)
            exits.enter_context(transaction.atomic())
            self._begin()
            self._exits = exits.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind:
            self._exits.__exit__(kind, error, trace)
        else:
            with self._exits:
                self._finish()

    @property
    def now(self) -> datetime:
        """Read afresh each time, as waiting for a lock may have taken long."""
        return timezone.now()

    def store(self, value: JSON | bytes) -> str:
        """Stores bytes, or JSON as its canonical bytes, and returns the digest."""
        raw = value if isinstance(value, bytes) else canonical.dumps(value)
        digest = canonical.digest(raw)
        self.contents.found[digest] = self._new_contents[canonical.digest_bytes(digest)] = raw
        return digest

    def record(self, kind: kinds.Kind, *, actor: str, subject: str, **details: Any) -> str:
        """Returns the digest of the entry's body."""
        if details.keys() != kind.keys:
            raise TypeError(f"{kind.name} takes {sorted(kind.keys)}, not {sorted(details)}")
        entry = {
            "kind": kind.name,
            "time": canonical.timestamp(self.now),
            "actor": actor,
            "subject": subject,
        }
        body = self.store({"format": formats.BODY, "salt": canonical.salt(), **details})
        raw = canonical.dumps({"format": formats.ENTRY, "layer": kind.layer, "body": body, **entry})
        self._entries.append({"raw": raw, **entry})
        return body

    def write_contents(self) -> None:
        """Writes what was stored so far, for code inside this transaction that reads it from the database."""
        queries.append_entries(self._new_contents, [], b"", seal_of(b""))
        self._new_contents = {}

    def _begin(self) -> None:
        """The first thing inside the transaction."""

    def _finish(self) -> None:
        """The last thing inside the transaction."""
        if not self._entries and not self._new_contents:
            return
        hashes = b"".join(merkle.leaf_hash(entry["raw"]) for entry in self._entries)
        queries.append_entries(self._new_contents, self._entries, hashes, seal_of(hashes))


def seal_of(hashes: bytes) -> str:
    """Keeps entries that someone inserted with SQL out of the tree, and so out of every checkpoint."""
    return keys.mac("pending", hashes.hex())


def record_alarms() -> None:
    """Records what this thread has noticed, once it is outside any transaction."""
    if connection.in_atomic_block:
        return
    for subject, cause in alarms.take_pending():
        with Transaction() as tx:
            _, new = Alarm.objects.get_or_create(subject=subject, cause=cause, defaults={"raised_at": tx.now})
            if new:
                tx.record(kinds.ALARM, actor=kinds.CONSOLE, subject=subject, cause=cause)
