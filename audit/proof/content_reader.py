"""The content that a bundle or an export carries: which pieces an entry names, and how a verifier reads them."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson

from audit.proof import canonical, formats, kinds
from audit.proof.canonical import JSON

DECISIONS = {
    kinds.APPROVED.name: "approve",
    kinds.REJECTED.name: "reject",
    kinds.CHANGES_REQUESTED.name: "request_changes",
    kinds.ABSTAINED.name: "abstain",
}
# What the malformed parts of a file raise when they are read as if they were sound.
MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


class VerificationError(Exception):
    """The first thing that is wrong."""


def referenced_by_entry(kind: str, body: JSON) -> Iterator[tuple[str, str]]:
    """The digest and format of each piece that an entry brings into the record."""
    if kind in (kinds.SUBMITTED.name, kinds.REVISED.name, kinds.INFORMED.name):
        yield body["fingerprint"], formats.DOCUMENT
    if kind in (kinds.SUBMITTED.name, kinds.REVISED.name, kinds.REASSESSED.name):
        yield body["assessment"], formats.ASSESSMENT
    elif kind in DECISIONS:
        yield body["signature"], formats.SIGNATURE
    elif kind == kinds.POLICY_ADOPTED.name:
        yield body["policy"], formats.POLICY


def referenced_by_content(piece: JSON) -> Iterator[tuple[str, str]]:
    if first_version(piece["format"]) == formats.DOCUMENT:
        yield piece["claims"], formats.CLAIMS
    elif piece["format"] == formats.SIGNATURE and (comment := json.loads(piece["statement"])["comment"]):
        yield comment, formats.COMMENT


def first_version(format: Any) -> Any:
    return formats.FIRST_VERSION.get(format, format) if isinstance(format, str) else format


def noun(format: str) -> str:
    return format.split("/")[1]


def check_format(value: Any, format: str, keys: frozenset[str] | None = None) -> JSON:
    if not isinstance(value, dict) or first_version(value.get("format")) != format:
        raise VerificationError(f"The {noun(format)} is not in the format {format}.")
    keys = keys or formats.KEYS.get(value["format"]) or formats.KEYS[format]
    if value.keys() != keys:
        if unknown := value.keys() - keys - formats.OPTIONAL_KEYS.get(format, keys):
            raise VerificationError(f"The {noun(format)} has a key that this verifier does not know: {min(unknown)}.")
        if missing := keys - value.keys():
            raise VerificationError(f"The {noun(format)} lacks the key {min(missing)}.")
    return value


def parse(raw: bytes, format: str, keys: frozenset[str] | None = None) -> JSON:
    """Only canonical bytes pass, so no two readers can see different things in them."""
    value = orjson.loads(raw)
    if orjson.dumps(value, option=orjson.OPT_SORT_KEYS) != raw and canonical.dumps(value) != raw:
        raise VerificationError(f"The {noun(format)} is not canonical JSON.")
    if type(value) is dict and value.keys() == (keys or formats.KEYS[format]) and value["format"] == format:
        return value  # as nearly all do, and an export has millions
    return check_format(value, format, keys)


class ContentReader:
    def __init__(self, contents: Mapping[str, str], erased: Collection[str], withheld: Collection[str] = ()) -> None:
        self._contents, self._erased, self._withheld = contents, erased, withheld
        self.used: dict[str, str] = {}  # the format of each digest that was asked for

    def read(self, digest: str, format: str, keys: frozenset[str] | None = None) -> JSON | None:
        """None if it is declared withheld or erased."""
        self.used[digest] = format
        if digest not in self._contents:
            if digest in self._erased or digest in self._withheld:
                return None
            raise VerificationError(f"The {noun(format)} {digest} is missing.")
        raw = self._contents[digest].encode()
        if canonical.digest(raw) != digest:
            raise VerificationError(f"The {noun(format)} was altered: it no longer has the digest {digest}.")
        return parse(raw, format, keys)

    def is_erased(self, digest: str) -> bool:
        return digest in self._erased

    def check_all_used(self) -> None:
        if len(self._contents) + len(self._erased) + len(self._withheld) != len(self.used):
            raise VerificationError("It holds content that no entry names, or lists a digest twice.")
