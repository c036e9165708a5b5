"""Verifies an export of the whole log, line by line."""

import hashlib
from array import array
from base64 import b64decode
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import orjson

from audit.proof import attestations, content_reader, formats, lifecycle, merkle, witnessed
from audit.proof.canonical import JSON
from audit.proof.checkers import ParallelChecker
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.cosignatures import WitnessKey
from audit.proof.interpreter import Interpreter
from audit.proof.log_verifier import LogVerifier, open_checkpoint
from audit.proof.notes import Checkpoint, VerifierKey

_LINE_KEYS = {"index", "entry", "contents", "erased"}
_LOST_KEYS = {"index", "lost"}


@dataclass(frozen=True)
class VerifiedExport:
    """What a valid export proves."""

    checkpoint: Checkpoint
    log: LogVerifier
    erased: int
    sightings: list[witnessed.Sighting]  # by the witnesses that were asked for
    is_cosigned: bool


class _Submissions:
    """The verifier forgets a proposal that has ended. This takes eight bytes of each to notice it being replayed."""

    def __init__(self) -> None:
        self._buckets = [array("q") for _ in range(256)]

    def add(self, id: str) -> None:
        self._buckets[hash(id) % 256].append(hash(id))

    def check_each_once(self) -> None:
        if any(len(set(bucket)) < len(bucket) for bucket in self._buckets):
            raise VerificationError("A proposal was submitted twice.")


def verify(
    lines: Iterable[bytes],
    key: VerifierKey,
    interpreter: Interpreter,
    since: Checkpoint | None = None,
    witnesses: Collection[WitnessKey] = (),
) -> VerifiedExport:
    """Line endings and empty lines are no part of an export, so it survives being copied between systems."""
    checker = ParallelChecker()
    try:
        return _verify(lines, LogVerifier(key, interpreter, checker, keep_ended=False), key, since, witnesses)
    finally:
        checker.finish()  # an error that it has not reported yet came before any other


def _verify(
    lines: Iterable[bytes],
    log: LogVerifier,
    key: VerifierKey,
    since: Checkpoint | None,
    witnesses: Collection[WitnessKey],
) -> VerifiedExport:
    rest = filter(None, (line.rstrip() for line in lines))
    try:
        first = next(rest, b"")
        header = content_reader.check_format(orjson.loads(first), formats.EXPORT)
        checkpoint = open_checkpoint(header["checkpoint"], key, header["console"])
        sightings = witnessed.verify(header.get("witnessed", ()), checkpoint, witnesses)
    except content_reader.MALFORMED:
        raise VerificationError("Its first line is not the head of an export.") from None
    if since and since.size > checkpoint.size:
        raise VerificationError(
            f"It has {checkpoint.size:,} entries, and the earlier checkpoint {since.size:,}. "
            "Either the log was rolled back, or the export is the older of the two."
        )

    file_hash, tree, erased = hashlib.sha256(first + b"\n"), merkle.Frontier(), 0
    submissions = _Submissions()
    for index, line in zip(range(checkpoint.size), rest, strict=False):
        file_hash.update(line + b"\n")
        try:
            item = orjson.loads(line)
            if "attestation" in item:
                break
            tree.append(_follow(log, index, item, sightings, submissions))
            erased += len(item.get("erased", ()))
        except VerificationError as error:
            raise VerificationError(f"Entry {index}: {error}") from None
        except content_reader.MALFORMED as error:
            raise VerificationError(
                f"Entry {index}: It is cut short or malformed ({type(error).__name__}: {error})."
            ) from None
        if since and since.size == tree.size and since.root != tree.root():
            raise VerificationError(
                "It does not extend the earlier checkpoint: the log has forked, or an entry was altered."
            )

    if tree.size < checkpoint.size:
        raise VerificationError(
            f"It is cut short: it has {tree.size:,} of the {checkpoint.size:,} entries that were signed."
        )
    if tree.root() != checkpoint.root:
        raise VerificationError(
            "Its entries are not those that the checkpoint signs: one was altered, or they were reordered."
        )
    submissions.check_each_once()
    log.check_key()
    log.check_erasures()
    log.check_losses()
    try:
        [(name, note)] = orjson.loads(next(rest, b"")).items()
        if name != "attestation" or next(rest, None):
            raise ValueError
        attestations.check(note, key, formats.EXPORT, f"sha256:{file_hash.hexdigest()}")
    except content_reader.MALFORMED:
        raise VerificationError("Its last entry is not followed by the attestation, and by nothing else.") from None
    return VerifiedExport(checkpoint, log, erased, sightings, "witnessed" in header)


def _follow(
    log: LogVerifier, index: int, item: JSON, sightings: list[witnessed.Sighting], submissions: _Submissions
) -> bytes:
    """Returns the leaf's hash."""
    if item.keys() not in (_LINE_KEYS, _LOST_KEYS) or item["index"] != index:
        raise VerificationError("It is not where it belongs: entries were removed, added or reordered.")
    if "lost" in item:
        log.expect_restore(index)
        return b64decode(item["lost"], validate=True)
    raw, contents = item["entry"].encode(), ContentReader(item["contents"], item["erased"])
    for digest in item["erased"]:
        log.expect_erasure(digest)
    entry = log.follow(index, raw, contents)
    if entry["kind"] in lifecycle.OPENING:
        submissions.add(entry["subject"])
    if sightings:
        witnessed.check_time(sightings, index, entry)
    contents.check_all_used()
    return merkle.leaf_hash(raw)
