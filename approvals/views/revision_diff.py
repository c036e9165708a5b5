"""What differs between two documents, field by field."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from approvals.core import exceptions
from audit.proof import canonical, strict_json
from audit.proof.canonical import JSON

MAX_SHOWN = 100
_ABSENT = object()


class Difference(NamedTuple):
    field: str
    before: list[Any]  # empty, or the one value
    after: list[Any]


def between(before: JSON, after: JSON) -> list[Difference]:
    """At most MAX_SHOWN + 1, so that the page can say that there are more."""
    found = (
        difference
        for key in ("action", "parameters", "target", "attachments", "claims")
        for difference in _compare(before[key], after[key], (key,))
    )
    return list(islice(found, MAX_SHOWN + 1))


def _compare(before: Any, after: Any, path: strict_json.Path) -> Iterator[Difference]:
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif before is _ABSENT or after is _ABSENT or canonical.dumps(before) != canonical.dumps(after):
        field = exceptions.field_name(path[1:] if path[0] == "parameters" and path[1:] else path)
        yield Difference(field, *([] if value is _ABSENT else [value] for value in (before, after)))
