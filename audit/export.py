"""Writes out the whole log, in constant memory. audit/proof/exports.py verifies it."""

import hashlib
from base64 import b64encode
from collections.abc import Generator, Iterator

import orjson
from django.conf import settings
from django.db import transaction

from audit import alarms, cosignatures, evidence, keys, queries, tree
from audit.evidence import ContentCollector, ContentRef
from audit.proof import attestations, content_reader, formats, merkle
from audit.proof.canonical import JSON

_BATCH_SIZE = 250
_MAX_BATCH_BYTES = 2 * 2**20

type _Row = tuple[int, bytes, str, str]
type _References = dict[str, list[ContentRef]]


class _TooLarge(Exception):
    pass


class _BoundedCollector(ContentCollector):
    """Gives up before it would hold more than a batch may."""

    def _read(self, keys: list[bytes]) -> list[tuple[bytes, bytes]]:
        if sum(map(len, self.found.values())) + queries.content_bytes(keys) > _MAX_BATCH_BYTES:
            raise _TooLarge
        return super()._read(keys)


def lines() -> Generator[bytes]:
    """One snapshot of the database, so that an erasure is either wholly in it or not at all."""
    while True:
        note, checkpoint = evidence.current_checkpoint()
        with transaction.atomic():
            queries.use_one_snapshot()
            if evidence.erased_since(checkpoint.size):
                continue
            header: JSON = {"format": formats.EXPORT, "console": settings.LOG_ORIGIN, "checkpoint": note}
            if cosigned := cosignatures.newest(checkpoint):
                header |= {"format": formats.EXPORT_V2, "witnessed": cosigned}
            head = _line(header)
            file_hash = hashlib.sha256(head)
            yield head
            for line in _entries(checkpoint.size):
                file_hash.update(line)
                yield line
        digest = f"sha256:{file_hash.hexdigest()}"
        yield _line({"attestation": attestations.sign(keys.log_signer(), formats.EXPORT, digest)})
        return


def _entries(size: int) -> Iterator[bytes]:
    last_signature = ""
    for rows, collector, references in _batches(size):
        for index, raw, body, _ in rows:
            if not body:
                yield _line({"index": index, "lost": b64encode(raw).decode()})
                continue
            carried = [body]
            for digest, format in references.get(body, ()):
                if digest != last_signature:
                    carried += [digest, *(inner for inner, _ in references.get(digest, ()))]
                if format == formats.SIGNATURE:
                    last_signature = digest
            contents = {digest: collector.found[digest].decode() for digest in carried if digest in collector.found}
            erased = [digest for digest in carried if digest not in contents]
            yield _line({"index": index, "entry": raw.decode(), "contents": contents, "erased": erased})


def _batches(size: int) -> Iterator[tuple[list[_Row], ContentCollector, _References]]:
    """Entries with their content. Where that is large, there are fewer at a time."""
    start, count = 0, _BATCH_SIZE
    while start < size:
        rows = _rows(start, min(start + count, size))
        collector = (_BoundedCollector if count > 1 else ContentCollector)(tree.SUBJECT)
        try:
            references = _collect_contents(collector, {body: kind for _, _, body, kind in rows if body})
        except _TooLarge:
            count = max(count // 4, 1)
            continue
        yield rows, collector, references
        start, count = start + count, min(count * 2, _BATCH_SIZE)


def _rows(start: int, end: int) -> list[_Row]:
    """Index, entry, body and kind. A leaf whose entry is gone has its hash for an entry, and neither of the others."""
    rows = []
    for index, hashes, raw, *columns in queries.leaves_with_entries(start, end):
        if raw is None:
            rows.append((index, hashes[: merkle.HASH_SIZE], "", ""))
            continue
        entry = orjson.loads(raw)
        # Bundles and pages find entries by these columns, so a change to one would hide an entry from them.
        if columns != [entry["kind"], entry["actor"], entry["subject"]]:
            raise alarms.Tampered(tree.SUBJECT, f"entry {index} was changed outside the console")
        rows.append((index, raw, entry["body"], entry["kind"]))
    return rows


def _collect_contents(collector: ContentCollector, kind_of: dict[str, str]) -> _References:
    """Collects these bodies and all that they refer to. Returns what each piece refers to."""
    references: _References = {}

    def references_of(digest: str) -> list[ContentRef]:
        piece = orjson.loads(collector.found[digest])
        found = (
            content_reader.referenced_by_entry(kind_of[digest], piece)
            if digest in kind_of
            else content_reader.referenced_by_content(piece)
        )
        references[digest] = list(found)
        return references[digest]

    found = collector.collect_references(kind_of, references_of)
    while found:
        found = collector.collect_references({digest for digest, _ in found}, references_of)
    return references


def _line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
