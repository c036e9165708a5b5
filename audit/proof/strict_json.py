"""Reads JSON that someone else wrote, refusing whatever canonical JSON would silently change."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import accumulate
from typing import Any

MAX_DEPTH = 64
MAX_NUMBER = 2**53 - 1

Path = tuple[str | int, ...]

_NUMBERS = (int, float)
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]')
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}
_TOO_DEEP = f"JSON may be nested at most {MAX_DEPTH} levels deep."
_HALF_A_CHARACTER = "This text holds half of a surrogate pair, which is not a character."


class InvalidJSON(ValueError):
    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.path = path


class MalformedJSON(InvalidJSON):
    """Not JSON at all."""


@dataclass
class _BadValue:
    """Stands in for a bad value until `_inspect` can say where it is."""

    message: str


def loads(raw: bytes) -> Any:
    try:
        value = _DECODER.decode(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise MalformedJSON(f"Byte {error.start} is not UTF-8. Send JSON as UTF-8.") from None
    except json.JSONDecodeError as error:
        if _deepest_nesting(error.doc[: error.pos]) > MAX_DEPTH:
            raise InvalidJSON(_TOO_DEEP) from None
        raise MalformedJSON(f"This is not valid JSON: {error}.") from None
    except RecursionError:
        raise InvalidJSON(_TOO_DEEP) from None
    _inspect(value, 1)
    return value


def _deepest_nesting(text: str) -> int:
    """For text that did not parse. How deep the parser itself can go depends on the size of the stack."""
    steps = (_NESTING.get(token, 0) for token in _STRING_OR_BRACKET.findall(text))
    return max(accumulate(steps), default=0)


def _number(text: str) -> int | float | _BadValue:
    number = float(text)
    try:
        exact = abs(number) <= MAX_NUMBER and (repr(number) == text or Decimal(repr(number)) == Decimal(text))
    except InvalidOperation:
        exact = False
    if not exact:
        return _BadValue(f"JSON cannot keep the number {text[:40]} exactly. Send it as a string.")
    return int(number) if number.is_integer() else number


def _integer(text: str) -> int | float | _BadValue:
    return int(text) if len(text) < 16 else _number(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        repeated = (key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        members |= dict.fromkeys(repeated, _BadValue("This key is a duplicate. Send each key once."))
    return members


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=_number,
    parse_int=_integer,
    parse_constant=lambda text: _BadValue(f"{text} is not a JSON number."),
)


def _inspect(value: Any, depth: int) -> None:
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise InvalidJSON(_HALF_A_CHARACTER)
    elif isinstance(value, (dict, list)):
        if depth > MAX_DEPTH:
            raise InvalidJSON(_TOO_DEEP)
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            try:
                if isinstance(key, str) and not key.isascii():
                    _inspect(key, depth)
                if not (member.isascii() if isinstance(member, str) else isinstance(member, _NUMBERS)):
                    _inspect(member, depth + 1)
            except InvalidJSON as error:
                error.path = (key, *error.path)
                raise
    elif isinstance(value, _BadValue):
        raise InvalidJSON(value.message)
