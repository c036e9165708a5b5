"""Reads stored content by digest. What comes back always hashes to the digest that was asked for."""

from collections.abc import Iterable

import orjson

from audit import alarms, sql
from audit.proof import canonical
from audit.proof.canonical import JSON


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
        for key, raw in sql.rows("SELECT digest, raw FROM audit_content WHERE digest = ANY(%b)", keys):
            digest = f"sha256:{key.hex()}"
            if canonical.digest(raw) == digest:
                self.found[digest] = raw
            else:
                alarms.notice(digest, "stored content no longer matches its digest")

    def raw(self, digest: str, *, of: str) -> bytes:
        if digest not in self.found:
            self.fetch([digest])
        if digest not in self.found:
            raise alarms.Tampered(of, "part of the record is missing or was altered")
        return self.found[digest]

    def json(self, digest: str, *, of: str) -> JSON:
        if digest not in self._parsed:
            self._parsed[digest] = orjson.loads(self.raw(digest, of=of))
        return self._parsed[digest]
