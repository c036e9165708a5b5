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
    for start in range(0, size, _BATCH_SIZE):
        rows = _rows(start, min(start + _BATCH_SIZE, size))
        collector, references = _collect_contents({body: kind for _, _, body, kind in rows if body})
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


def _rows(start: int, end: int) -> list[tuple[int, bytes, str, str]]:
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


def _collect_contents(kind_of: dict[str, str]) -> tuple[ContentCollector, dict[str, list[ContentRef]]]:
    """Collects these bodies and all that they refer to. Also returns what each piece refers to."""
    collector = ContentCollector(tree.SUBJECT)
    references: dict[str, list[ContentRef]] = {}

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
    return collector, references


def _line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
