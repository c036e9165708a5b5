"""Verifies an export of the whole log, line by line."""

import hashlib
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from audit.proof import attestations, formats, merkle, pieces
from audit.proof.canonical import JSON
from audit.proof.checkers import Alongside
from audit.proof.notes import Checkpoint, VerifierKey
from audit.proof.pieces import Flaw, Pieces
from audit.proof.record import Record, open_checkpoint

_LINE_KEYS = {"index", "entry", "contents", "erased"}
_LOST_KEYS = {"index", "lost"}


@dataclass(frozen=True)
class Proven:
    """What an export that holds has shown."""

    checkpoint: Checkpoint
    record: Record
    erased: int


def verify(lines: Iterable[bytes], key: VerifierKey, since: Checkpoint | None = None) -> Proven:
    """Line endings and empty lines are no part of an export, so it survives being copied between systems."""
    checker = Alongside()
    try:
        return _verify(lines, Record(key, checker, forgets=True), key, since)
    finally:
        checker.finish()  # a bad signature that it has yet to tell of came before any other flaw


def _verify(lines: Iterable[bytes], record: Record, key: VerifierKey, since: Checkpoint | None) -> Proven:
    rest = filter(None, (line.rstrip() for line in lines))
    try:
        first = next(rest, b"")
        header = pieces.shaped(orjson.loads(first), formats.EXPORT)
        checkpoint = open_checkpoint(header["checkpoint"], key, header["console"])
    except pieces.MALFORMED:
        raise Flaw("Its first line is not the head of an export.") from None
    if since and since.size > checkpoint.size:
        raise Flaw(
            f"It has {checkpoint.size:,} entries, and the earlier checkpoint {since.size:,}. "
            "Either the log was rolled back, or the export is the older of the two."
        )

    whole, tree, erased = hashlib.sha256(first + b"\n"), merkle.Frontier(), 0
    for index, line in zip(range(checkpoint.size), rest, strict=False):
        whole.update(line + b"\n")
        try:
            item = orjson.loads(line)
            if "attestation" in item:
                break
            tree.append(_follow(record, index, item))
            erased += len(item.get("erased", ()))
        except Flaw as flaw:
            raise Flaw(f"Entry {index}: {flaw}") from None
        except pieces.MALFORMED as error:
            raise Flaw(f"Entry {index}: It is cut short or malformed ({type(error).__name__}: {error}).") from None
        if since and since.size == tree.size and since.root != tree.root():
            raise Flaw("It does not extend the earlier checkpoint: the log has forked, or an entry was altered.")

    if tree.size < checkpoint.size:
        raise Flaw(f"It is cut short: it has {tree.size:,} of the {checkpoint.size:,} entries that were signed.")
    if tree.root() != checkpoint.root:
        raise Flaw("Its entries are not those that the checkpoint signs: one was altered, or they were reordered.")
    record.check_key()
    record.check_erasures()
    record.check_losses()
    try:
        [(name, note)] = orjson.loads(next(rest, b"")).items()
        if name != "attestation" or next(rest, None):
            raise ValueError
        attestations.check(note, key, formats.EXPORT, f"sha256:{whole.hexdigest()}")
    except pieces.MALFORMED:
        raise Flaw("Its last entry is not followed by the attestation, and by nothing else.") from None
    return Proven(checkpoint, record, erased)


def _follow(record: Record, index: int, item: JSON) -> bytes:
    """Returns the leaf's hash."""
    if item.keys() not in (_LINE_KEYS, _LOST_KEYS) or item["index"] != index:
        raise Flaw("It is not where it belongs: entries were removed, added or reordered.")
    if "lost" in item:
        record.expect_restore(index)
        return b64decode(item["lost"], validate=True)
    raw, found = item["entry"].encode(), Pieces(item["contents"], item["erased"])
    for digest in item["erased"]:
        record.expect_erasure(digest)
    record.follow(index, raw, found)
    found.check_all_used()
    return merkle.leaf_hash(raw)
