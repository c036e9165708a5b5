"""Makes other people's text safe to read: nothing in it may hide, or reorder what is around it."""

import re
import unicodedata
from collections.abc import Iterator

# A run of one unusual character, or more spaces than any indent has.
_UNUSUAL = re.compile(r"([^ -~])\1*+| {40,}+")
# Letters and marks by category, but drawn as nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_SHORT = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_MOST_IN_A_ROW = 4  # of marks on one letter, and of line breaks or tabs


def is_hidden(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))


def pieces(text: str, *, keep: str = "") -> Iterator[tuple[str, bool]]:
    """Splits text into (piece, is an escape), leaving alone short runs of the characters in `keep`."""
    start = marks = marks_end = 0
    for match in _UNUSUAL.finditer(text):
        character, count = match[0][0], len(match[0])
        if unicodedata.category(character) in ("Mn", "Me"):
            marks, marks_end = count + marks * (match.start() == marks_end), match.end()
            escaped = marks > _MOST_IN_A_ROW or is_hidden(character)
        else:
            escaped = count > _MOST_IN_A_ROW if character in keep else is_hidden(character)
        if escaped:
            code = ord(character)
            escape = _SHORT.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
            yield text[start : match.start()], False
            yield escape * count if count <= _MOST_IN_A_ROW else f"({escape} {count:,} times)", True
            start = match.end()
    yield text[start:], False


def visible(text: str) -> str:
    return "".join(piece for piece, _ in pieces(text))


def line(text: str, length: int) -> str:
    """One visible line for a list or a message. Never for what a reviewer signs."""
    shown = visible(text[: length + 1])
    return shown if max(len(shown), len(text)) <= length else shown[: length - 1] + "…"
