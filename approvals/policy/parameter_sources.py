"""Where an agent says that a parameter came from. Saying nothing counts as the least trusted answer."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

FACT = "claimed.sources"


def _is_within(inner: str, outer: str) -> bool:
    return inner == outer or inner.startswith(outer + "/")


def labels_for(pointers: Collection[str], claimed: Mapping[str, str]) -> dict[str, str]:
    """The labels on these parameters, on what holds them, and on their parts."""
    return {
        labelled: label
        for labelled, label in claimed.items()
        if any(_is_within(labelled, pointer) or _is_within(pointer, labelled) for pointer in pointers)
    }


def are_trusted(pointers: Collection[str], trusted: Collection[str], claimed: Mapping[str, str]) -> bool | None:
    """None where a parameter has no declared source."""
    labels = labels_for(pointers, claimed)
    if not all(any(fnmatchcase(label, pattern) for pattern in trusted) for label in labels.values()):
        return False
    all_declared = all(any(_is_within(pointer, labelled) for labelled in labels) for pointer in pointers)
    return True if all_declared else None
