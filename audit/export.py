"""Writes out the whole log, in constant memory. audit/proof/exports.py verifies it."""

import hashlib
from base64 import b64encode
from collections.abc import Generator, Iterator

import orjson
from django.conf import settings
from django.db import connection, transaction

from audit import alarms, evidence, keys, sql, tree
from audit.evidence import ContentCollector, ContentRef
from audit.proof import attestations, content_reader, formats, merkle

_BATCH_SIZE = 250


def lines() -> Generator[bytes]:
    """One snapshot of the database, so that an erasure is either wholly in it or not at all."""
    while True:
        note, checkpoint = evidence.current_checkpoint()
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            if evidence.erased_since(checkpoint.size):
                continue
            head = _line({"format": formats.EXPORT, "console": settings.LOG_ORIGIN, "checkpoint": note})
            whole = hashlib.sha256(head)
            yield head
            for line in _entries(checkpoint.size):
                whole.update(line)
                yield line
        digest = f"sha256:{whole.hexdigest()}"
        yield _line({"attestation": attestations.sign(keys.log_signer(), formats.EXPORT, digest)})
        return


def _entries(size: int) -> Iterator[bytes]:
    last_signature = ""
    for start in range(0, size, _BATCH_SIZE):
        rows = _rows(start, min(start + _BATCH_SIZE, size))
        gathered, names = _gather({body: kind for _, _, body, kind in rows if body})
        for index, raw, body, _ in rows:
            if not body:
                yield _line({"index": index, "lost": b64encode(raw).decode()})
                continue
            carried = [body]
            for digest, format in names.get(body, ()):
                if digest != last_signature:
                    carried += [digest, *(inner for inner, _ in names.get(digest, ()))]
                if format == formats.SIGNATURE:
                    last_signature = digest
            contents = {digest: gathered.found[digest].decode() for digest in carried if digest in gathered.found}
            erased = [digest for digest in carried if digest not in contents]
            yield _line({"index": index, "entry": raw.decode(), "contents": contents, "erased": erased})


def _rows(start: int, end: int) -> list[tuple[int, bytes, str, str]]:
    """Index, entry, body and kind. A leaf whose entry is gone has its hash for an entry, and neither of the others."""
    found = sql.rows(
        "SELECT index, hashes, e.raw, e.kind, e.actor, e.subject FROM audit_leaf"
        " LEFT JOIN LATERAL (SELECT * FROM audit_entry WHERE id = entry_id LIMIT 1) e ON true"
        " WHERE index >= %s AND index < %s ORDER BY index",
        start,
        end,
    )
    rows = []
    for index, hashes, raw, *columns in found:
        if raw is None:
            rows.append((index, hashes[: merkle.HASH_SIZE], "", ""))
            continue
        entry = orjson.loads(raw)
        # Bundles and pages find entries by these columns, so a change to one would hide an entry from them.
        if columns != [entry["kind"], entry["actor"], entry["subject"]]:
            raise alarms.Tampered(tree.SUBJECT, f"entry {index} was changed outside the console")
        rows.append((index, raw, entry["body"], entry["kind"]))
    return rows


def _gather(kind_of: dict[str, str]) -> tuple[ContentCollector, dict[str, list[ContentRef]]]:
    """All that these bodies name, and what names what."""
    gathered = ContentCollector(tree.SUBJECT)
    names: dict[str, list[ContentRef]] = {}

    def within(digest: str) -> list[ContentRef]:
        piece = orjson.loads(gathered.found[digest])
        named = (
            content_reader.referenced_by_entry(kind_of[digest], piece)
            if digest in kind_of
            else content_reader.referenced_by_content(piece)
        )
        names[digest] = list(named)
        return names[digest]

    named = gathered.onward(kind_of, within)
    while named:
        named = gathered.onward({digest for digest, _ in named}, within)
    return gathered, names


def _line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
