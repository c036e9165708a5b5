"""Canonical JSON (RFC 8785), and the digests, salts and times that every format shares."""

import base64
import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Any

import orjson
import rfc8785

JSON = dict[str, Any]

DIGEST_PATTERN = r"^sha256:[0-9a-f]{64}$"

# Sorted, compact JSON is canonical unless a number ends in .0 or an exponent (spelt differently) or a character is
# beyond U+FFFF (sorted differently). A false alarm inside a string merely takes the slower path.
_ODD_NUMBER = re.compile(rb'[:,\[](?<![^"]:)-?\d++(?:\.0\b|(?:\.\d++)?e)')
_ASTRAL = re.compile(rb"[\xf0-\xf4]")
_SORTED = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER | orjson.OPT_PASSTHROUGH_DATETIME


def dumps(value: Any) -> bytes:
    raw = orjson.dumps(value, option=_SORTED)
    may_differ = isinstance(value, float) or _ODD_NUMBER.search(raw) or (not raw.isascii() and _ASTRAL.search(raw))
    return rfc8785.dumps(value) if may_differ else raw


def digest(raw: bytes) -> str:
    return "sha256:" + hashlib.sha256(raw).hexdigest()


def digest_bytes(text: str) -> bytes:
    return bytes.fromhex(text.removeprefix("sha256:"))


def b64url(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def from_b64url(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def salt() -> str:
    return secrets.token_urlsafe(32)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
