"""Makes other people's text safe to read: nothing in it may hide, or reorder what is around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

# A run of Windows line endings or of one unusual character, or more spaces than any indent has.
_UNUSUAL = re.compile(r"(?:\r\n)++|([^!-~])(?:(?<! )\1*+| {39,}+)")
# Letters and marks by category, but drawn as nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_SHORT = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\r\n": r"\r\n"}
_MAX_IN_A_ROW = 4  # of marks on one letter, and of line breaks
_MAX_TABS = 16

# Scripts whose letters pass for Latin ones. Han, Arabic and the rest can stand beside Latin and fool no one.
_SCRIPTS = {
    "latin": "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff",
    "greek": "\u0370-\u03ff\u1f00-\u1fff",
    "cyrillic": "\u0400-\u052f",
    "armenian": "\u0531-\u0587",
    "rare": "\u0250-\u0258\u0261-\u026a\u13a0-\u13ff\u1d00-\u1d2b\u2c80-\u2cff\ua4d0-\ua4f7",
    "styled": "\u2160-\u217f\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff",
}
_LATIN = re.compile(f"[{_SCRIPTS['latin']}]")
_FOREIGN = re.compile(f"[{''.join(letters for name, letters in _SCRIPTS.items() if name != 'latin')}]")
_WORD = re.compile(f"[{''.join(_SCRIPTS.values())}\u0300-\u036f]+")
_RUN = re.compile("|".join(f"(?P<{name}>[{letters}]+)" for name, letters in _SCRIPTS.items()))
_LOOKALIKES = frozenset(
    "\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7\u03bd\u03bf"
    "\u0405\u0406\u0408\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425"
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0455\u0456\u0458\u04bb\u04cf\u0501"
)


def is_hidden(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))


def is_plain(text: str) -> bool:
    """A quick look, true of most text: there is certainly nothing to escape."""
    return text.isascii() and not _UNUSUAL.search(text)


def split_escapes(text: str, *, keep: str = "") -> Iterator[tuple[str, bool]]:
    """Splits text into (piece, is an escape), leaving alone short runs of the characters in `keep`."""
    start = 0
    for begin, end in _mixed_script_spans(text):
        yield from _escape_hidden_runs(text[start:begin], keep)
        yield "".join(map(_escape, text[begin:end])), True
        start = end
    yield from _escape_hidden_runs(text[start:], keep)


def _mixed_script_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where letters of one script stand in a word of another, or pass for Latin in a text that is Latin."""
    if text.isascii() or not _FOREIGN.search(text):
        return
    all_look_latin = _LATIN.search(text) and all(found[0] in _LOOKALIKES for found in _FOREIGN.finditer(text))
    for word in _WORD.finditer(text):
        runs = list(_RUN.finditer(text, *word.span()))
        letters = Counter(latin=0)  # first, so that it wins a tie
        for run in runs:
            letters[run.lastgroup or ""] += len(run[0])
        own = "latin" if all_look_latin else max(letters, key=letters.__getitem__)
        yield from (run.span() for run in runs if run.lastgroup != own)


def _escape(character: str) -> str:
    if character in _SHORT:
        return _SHORT[character]
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _escape_hidden_runs(text: str, keep: str) -> Iterator[tuple[str, bool]]:
    start = marks = marks_end = 0
    for match in _UNUSUAL.finditer(text):
        character = match[1] or "\r\n"
        count = len(match[0]) // len(character)
        if character == "\r\n":
            escaped = "\n" not in keep or count > _MAX_IN_A_ROW
        elif unicodedata.category(character) in ("Mn", "Me"):
            marks = marks + count if match.start() == marks_end else count
            marks_end = match.end()
            escaped = marks > _MAX_IN_A_ROW or is_hidden(character)
        elif character in keep:
            escaped = count > (_MAX_TABS if character == "\t" else _MAX_IN_A_ROW)
        else:
            escaped = is_hidden(character)
        if escaped:
            escape = _escape(character)
            yield text[start : match.start()], False
            yield escape * count if count <= _MAX_IN_A_ROW else f"({escape} {count:,} times)", True
            start = match.end()
    yield text[start:], False


def escape_hidden(text: str) -> str:
    return text if is_plain(text) else "".join(piece for piece, _ in split_escapes(text))


def has_escapes(shown: str) -> bool:
    """Of text that has been through `escape_hidden` or `one_line`."""
    return bool(re.search(r"\\[uU][0-9a-f]{4}", shown))


def one_line(text: str, length: int) -> str:
    """One visible line for a list or a message. Never for what a reviewer signs."""
    shown = escape_hidden(text[: length + 1])
    return shown if max(len(shown), len(text)) <= length else shown[: length - 1] + "…"
