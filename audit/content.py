"""Reads stored content by digest. What comes back always hashes to the digest that was asked for."""

from collections.abc import Iterable

import orjson
from django.dispatch import Signal

from audit import alarms, queries
from audit.models import Erasure
from audit.proof import canonical, formats
from audit.proof.canonical import JSON
from audit.seals import intact

ERASED = "(erased)"

_SMALL_BYTES = 2**14

# Sent inside an erasure's transaction, with the sets `proposals`, `people` and `digests`, for whoever holds a copy.
erasing = Signal()


class Erased(Exception):
    """The content was erased under dual control, and that is on the record. Nothing is wrong."""

    def __init__(self, erasure: Erasure) -> None:
        super().__init__(f"This was erased on {erasure.erased_at:%Y-%m-%d}. Its proofs remain in the evidence bundle.")
        self.erasure = erasure


def erasures(digests: Iterable[str]) -> dict[str, Erasure]:
    if not (wanted := list(digests)):
        return {}
    return {row.digest: row for row in intact(Erasure.objects.filter(digest__in=wanted))}


class Contents:
    """What one request or transaction has read. `of` names the subject of the alarm if a piece is gone."""

    def __init__(self) -> None:
        self.found: dict[str, bytes] = {}
        self._parsed: dict[str, JSON] = {}

    def fetch(self, digests: Iterable[str]) -> None:
        """Reads many pieces with one query, passing over those that are erased or altered."""
        keys = [canonical.digest_bytes(digest) for digest in set(digests) - self.found.keys() if digest]
        if not keys:
            return
        for key, raw in self._read(keys):
            digest = f"sha256:{key.hex()}"
            if canonical.digest(raw) == digest:
                self.found[digest] = raw
            else:
                alarms.raise_alarm(digest, "stored content no longer matches its digest")

    def _read(self, keys: list[bytes]) -> list[tuple[bytes, bytes]]:
        return queries.read_contents(keys)

    def raw(self, digest: str, *, of: str) -> bytes:
        if digest not in self.found:
            self.fetch([digest])
        if digest not in self.found:
            if erasure := erasures([digest]).get(digest):
                raise Erased(erasure)
            raise alarms.Tampered(of, "part of the record is missing or was altered")
        return self.found[digest]

    def json(self, digest: str, *, of: str) -> JSON:
        if digest not in self._parsed:
            try:
                self._parsed[digest] = orjson.loads(self.raw(digest, of=of))
            except Erased as erased:
                # A comment goes with its author, and the proposal that it was about stays readable.
                if erased.erasure.format != formats.COMMENT:
                    raise
                self._parsed[digest] = {"format": formats.COMMENT, "text": ERASED}
        return self._parsed[digest]


class SmallContents(Contents):
    """For going through many proposals in bounded memory: `fetch` passes over large pieces, and none is kept."""

    def _read(self, keys: list[bytes]) -> list[tuple[bytes, bytes]]:
        return queries.read_small_contents(keys, _SMALL_BYTES)

    def json_or_empty(self, digest: str | None) -> JSON:
        """Of any size. Empty if it is gone."""
        if not digest:
            return {}
        if digest in self.found:
            return self.json(digest, of=digest)
        alone = Contents()
        alone.fetch([digest])
        return alone.json(digest, of=digest) if alone.found else {}

    def small_json(self, digests: Iterable[str]) -> list[JSON]:
        """Those of these pieces that have been fetched."""
        return [self.json(digest, of=digest) for digest in digests if digest in self.found]
