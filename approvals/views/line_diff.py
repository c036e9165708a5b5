"""What differs between two texts, line by line, with the part of each line that changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from django.utils.html import format_html

from approvals.core import text
from approvals.views.text_filters import shown

MAX_LINES = 5000

_CONTEXT = 3
_MAX_MATCHED = 1000  # lines between the first change and the last; matching takes time that grows with the square


class Line(NamedTuple):
    kind: str  # same, removed, added, or gap for unchanged lines that are left out
    html: str = ""
    old: int | None = None
    new: int | None = None


def between(before: str, after: str) -> list[Line]:
    old, new = before.split("\n"), after.split("\n")
    # A change of line endings must show, though the endings themselves need not.
    if before.count("\r\n") == len(old) - 1 and after.count("\r\n") == len(new) - 1:
        old, new = before.split("\r\n"), after.split("\r\n")
    lines: list[Line] = []
    for is_same, was, now in _blocks(old, new):
        if is_same:
            lines += _context(old, was, now)
        else:
            pairs = dict(zip(was, now, strict=False)) if len(was) == len(now) else {}
            partners = {second: first for first, second in pairs.items()}
            lines += [Line("removed", _marked(old[n], new[pairs[n]] if pairs else ""), old=n + 1) for n in was]
            lines += [Line("added", _marked(new[n], old[partners[n]] if pairs else ""), new=n + 1) for n in now]
    return lines


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[bool, range, range]]:
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    was, now = range(head, len(old) - tail), range(head, len(new) - tail)
    yield True, range(head), range(head)
    if max(len(was), len(now)) > _MAX_MATCHED:
        yield False, was, now
    else:
        matcher = SequenceMatcher(None, old[was.start : was.stop], new[now.start : now.stop])
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            yield tag == "equal", was[old_start:old_end], now[new_start:new_end]
    yield True, range(was.stop, len(old)), range(now.stop, len(new))


def _common_length(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (place for place, (first, second) in enumerate(zip(one, other, strict=False)) if first != second)
    return next(differing, min(len(one), len(other)))


def _context(old: list[str], was: range, now: range) -> Iterator[Line]:
    """Of unchanged lines, those next to a change."""
    is_in_gap = False
    for first, second in zip(was, now, strict=True):
        follows = first - was.start < _CONTEXT and (was.start or now.start)
        precedes = was.stop - first <= _CONTEXT
        if follows or precedes:
            yield Line("same", shown(old[first], "\t"), first + 1, second + 1)
        elif not is_in_gap:
            is_in_gap = True
            yield Line("gap")


def _marked(line: str, other: str) -> str:
    """A line with an escape stays whole, as a lookalike letter is known only by the word around it."""
    if not other or any(is_escape for _piece, is_escape in text.split_escapes(line, keep="\t")):
        return shown(line, "\t")
    start = _common_length(line, other)
    end = len(line) - _common_length(line[start:][::-1], other[start:][::-1])
    return format_html("<bdi>{}<b>{}</b>{}</bdi>", line[:start], line[start:end], line[end:])
