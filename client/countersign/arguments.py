"""Python values as reviewers see them, and back."""

import base64
import dataclasses
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import rfc8785

from countersign.errors import Mismatch

_EXACT = 2**53


def shown(value: Any, name: str = "arguments") -> Any:
    """All of a value, as JSON. Raises TypeError rather than show less than the function would get."""
    match value:
        case Enum():
            return shown(value.value, name)
        case None | bool() | str():
            return value
        case int() | float():
            return value if abs(value) < _EXACT else repr(value)
        case Decimal() | UUID() | PurePath() | timedelta():
            return str(value)
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray():
            return {"base64": base64.b64encode(value).decode()}
        case list() | tuple():
            return [shown(item, f"{name}[{number}]") for number, item in enumerate(value)]
        case set() | frozenset():
            return sorted((shown(item, name) for item in value), key=rfc8785.dumps)
        case Mapping():
            members = {str(shown(key, name)): shown(member, f"{name}.{key}") for key, member in value.items()}
            if len(members) < len(value):
                raise TypeError(f"Two keys of {name} would look the same to a reviewer.")
            return members
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return shown({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, name)
    if hasattr(type(value), "model_fields"):
        return shown(dict(value), name)  # not model_dump, which leaves out and masks what the model tells it to
    raise TypeError(f"{name} is a {type(value).__name__}, which a reviewer cannot be shown. Pass data, or omit it.")


def same(one: Any, other: Any) -> bool:
    return rfc8785.dumps(one) == rfc8785.dumps(other)


def approved(own: Mapping[str, Any], signed: Mapping[str, Any]) -> dict[str, Any]:
    """The signed arguments as Python values: the caller's own, wherever they are what was signed."""
    if own.keys() != signed.keys():
        raise Mismatch(f"The approved arguments are {sorted(signed)}, but this call takes {sorted(own)}.")
    return {name: _restored(name, value, signed[name]) for name, value in own.items()}


def _restored(name: str, own: Any, signed: Any) -> Any:
    if same(shown(own), signed):
        return own
    if shown(own) == own and not isinstance(own, Enum):
        return signed
    with suppress(TypeError, ValueError, ArithmeticError, AttributeError):
        kind = type(own)
        value = getattr(kind, "model_validate", getattr(kind, "fromisoformat", kind))(signed)
        if same(shown(value), signed):
            return value
    raise Mismatch(f"Another value was approved for {name}, and it cannot be made a {type(own).__name__}.")


def key_of(*parts: Any) -> str:
    return hashlib.sha256(rfc8785.dumps(shown(parts))).hexdigest()
