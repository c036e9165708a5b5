"""Where an agent says that a parameter came from. Saying nothing counts as the least trusted answer."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

FACT = "claimed.sources"


def _is_within(inner: str, outer: str) -> bool:
    return inner == outer or inner.startswith(outer + "/")


def labels_for(pointers: Iterable[str], claimed: Mapping[str, str]) -> dict[str, str]:
    """The labels on these parameters, on what holds them, and on their parts."""
    wanted = list(pointers)
    return {at: label for at, label in claimed.items() if any(_is_within(at, p) or _is_within(p, at) for p in wanted)}


def are_trusted(pointers: Iterable[str], trusted: Iterable[str], claimed: Mapping[str, str]) -> bool | None:
    """None where a parameter has no declared source."""
    wanted, patterns = list(pointers), list(trusted)
    labels = labels_for(wanted, claimed)
    if not all(any(fnmatchcase(label, pattern) for pattern in patterns) for label in labels.values()):
        return False
    return all(any(_is_within(pointer, at) for at in labels) for pointer in wanted) or None
