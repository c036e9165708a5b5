"""The `match` of a standing permission: which parameters it covers. The console and the offline verifier both ask here.

A match maps JSON Pointers to matchers. It has to account for every parameter, so nothing unseen rides along.
"""

import re
from decimal import Decimal
from typing import Any

from jsonpointer import JsonPointer, escape

from audit.proof import canonical
from audit.proof.canonical import JSON

ANY = "any"
MAX_POINTERS = 50
MAX_DEPTH = 20
MAX_CHOICES = 100

_POINTER = re.compile(r"(/([^/~]|~[01])*)+")
_DECIMAL = re.compile(r"[0-9]{1,40}(\.[0-9]{1,40})?")
_INDEX = re.compile(r"0|[1-9][0-9]*")
_NEVER_IN_A_PATH = ("..", "\0", "\\")
_CHOICES = 'Write "any", {"one_of": [values]}, {"at_most": number} or {"under": "/folder"}'


def normalise(pointer: str, match: JSON) -> Any:
    """The matcher at this pointer, as it is signed. Raises ValueError if it could be read in two ways, or in none."""
    if not _POINTER.fullmatch(pointer) or pointer.count("/") > MAX_DEPTH:
        raise ValueError(f"Write a JSON Pointer of up to {MAX_DEPTH} steps into the parameters, such as /tool")
    if outer := next((other for other in match if other and pointer.startswith(f"{other}/")), None):
        raise ValueError(f"This lies inside {outer}, which has a matcher of its own. Keep one of them")
    matcher = match[pointer]
    if matcher == ANY:
        return ANY
    if not isinstance(matcher, dict) or len(matcher) != 1:
        raise ValueError(_CHOICES)
    [(kind, given)] = matcher.items()
    if kind == "one_of":
        if not isinstance(given, list) or not 0 < len(given) <= MAX_CHOICES:
            raise ValueError(f"one_of takes a list of 1 to {MAX_CHOICES} values")
    elif kind == "at_most":
        if _number(given) is None:
            raise ValueError('at_most takes a number that is not negative, or its digits, such as "50.00"')
    elif kind == "under":
        if not is_folder(given):
            raise ValueError("under takes an absolute path with no .., NUL or backslash, and no empty or . segment")
        return {kind: given.removesuffix("/") or "/"}
    else:
        raise ValueError(_CHOICES)
    return matcher


def is_path(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("/") and not any(part in value for part in _NEVER_IN_A_PATH)


def is_folder(value: Any) -> bool:
    """Whether `under` can take it."""
    return is_path(value) and {"", "."}.isdisjoint(value.removesuffix("/").split("/")[1:])


def mismatch(match: JSON, parameters: JSON) -> str | None:
    """The pointer of a parameter that falls outside a normalised match. None if they all lie within it."""
    return _mismatch([(JsonPointer(pointer).parts, matcher) for pointer, matcher in match.items()], parameters, "")


def _mismatch(matchers: list[tuple[list[str], Any]], value: Any, at: str) -> str | None:
    """Each of `matchers` comes with the steps that are left of its pointer."""
    if len(matchers) == 1 and not matchers[0][0]:
        return None if _accepts(matchers[0][1], value) else at
    inner: dict[str, list[tuple[list[str], Any]]] = {}
    for (step, *rest), matcher in matchers:
        inner.setdefault(step, []).append((rest, matcher))
    if isinstance(value, list) and all(map(_INDEX.fullmatch, inner)):
        value = {str(index): member for index, member in enumerate(value)}
    if not isinstance(value, dict):
        return at
    if unnamed := value.keys() - inner.keys():
        return f"{at}/{escape(min(unnamed))}"
    for name, below in inner.items():
        pointer = f"{at}/{escape(name)}"
        if name not in value:
            if any(matcher != ANY for _, matcher in below):
                return pointer
        elif found := _mismatch(below, value[name], pointer):
            return found
    return None


def _accepts(matcher: Any, value: Any) -> bool:
    if matcher == ANY:
        return True
    if "one_of" in matcher:
        return canonical.dumps([value]) in {canonical.dumps([choice]) for choice in matcher["one_of"]}
    if "at_most" in matcher:
        number, limit = _number(value), _number(matcher["at_most"])
        return number is not None and limit is not None and number <= limit
    return is_path(value) and f"{value}/".startswith(matcher["under"].removesuffix("/") + "/")


def _number(value: Any) -> Decimal | None:
    """Exactly as it is written. None unless it is a number, or plain digits, and not negative."""
    if isinstance(value, str):
        return Decimal(value) if _DECIMAL.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    number = Decimal(repr(value))
    return number if number.is_finite() and number >= 0 else None
