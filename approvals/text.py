"""Makes other people's text safe to read: nothing in it may hide, or reorder what is around it."""

import re
import unicodedata
from collections.abc import Iterator

_UNUSUAL = re.compile(r"[^ -~]")
# Letters and marks by category, but drawn as nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_SHORT = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def pieces(text: str, *, keep: str = "") -> Iterator[tuple[str, bool]]:
    """Splits text into (piece, is an escape), leaving alone the characters in `keep`."""
    start = 0
    for match in _UNUSUAL.finditer(text):
        character = match[0]
        if character not in keep and (unicodedata.category(character)[0] in "CZ" or _BLANK.match(character)):
            yield text[start : match.start()], False
            code = ord(character)
            yield _SHORT.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"), True
            start = match.end()
    yield text[start:], False


def visible(text: str) -> str:
    return "".join(piece for piece, _ in pieces(text))


def line(text: str, length: int) -> str:
    """One visible line for a list or a message. Never for what a reviewer signs."""
    shown = visible(text[: length + 1])
    return shown if len(shown) <= length else shown[: length - 1] + "…"
