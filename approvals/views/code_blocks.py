"""Shows code with line numbers and highlighting. The text is never altered, cut or folded."""

import html
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from django.template.loader import render_to_string
from pygments import lexers, token
from pygments.lexer import Lexer

from approvals.core import text

MAX_HIGHLIGHTED = 50_000  # characters of one value

_MAX_CPU_SECONDS_PER_CHARACTER = 30e-6  # several times what ordinary code takes
_MAX_STATEMENTS = 20
# Stands for a marked escape while the lexer runs. It is a hidden character itself, so no text has it unescaped.
_ESCAPE = "\ue000"
_BY_FIELD = {
    **dict.fromkeys(("command", "cmd", "script", "shell"), "bash"),
    **dict.fromkeys(("sql", "query", "statement"), "sql"),
    **{"patch": "diff", "diff": "diff", "python": "python"},
}
_BY_EXTENSION = {
    **{"py": "python", "js": "javascript", "ts": "typescript", "sh": "bash", "yml": "yaml", "rs": "rust"},
    **{name: name for name in ("sql", "json", "yaml", "toml", "go", "html", "css", "java")},
}
_PATH_FIELDS = ("file_path", "path", "filename")
_CLASSES = (
    (token.Comment, "comment"),
    (token.String, "literal"),
    (token.Number, "number"),
    (token.Keyword, "keyword"),
    (token.Name.Builtin, "keyword"),
    (token.Name.Tag, "keyword"),
    (token.Name.Variable, "number"),
    (token.Generic.Inserted, "literal"),
    (token.Generic.Deleted, "deleted"),
)


def language_of(field: object, siblings: object) -> str:
    """Going by the name of the field, or else by a file name beside it. Empty if neither tells."""
    if field in _BY_FIELD:
        return _BY_FIELD[str(field)]
    if isinstance(siblings, dict) and field not in _PATH_FIELDS:
        path = next((siblings[name] for name in _PATH_FIELDS if isinstance(siblings.get(name), str)), "")
        return _BY_EXTENSION.get(path.rpartition(".")[2], "")
    return ""


def render(source: str, language: str) -> str:
    return _render_highlighted(source, language) if language else _render(source, None)


@lru_cache(maxsize=32)
def _render_highlighted(source: str, language: str) -> str:
    return _render(source, lexers.get_lexer_by_name(language))


def _render(source: str, lexer: Lexer | None) -> str:
    pieces = list(text.split_escapes(source, keep="\n\t"))
    masked = "".join(_ESCAPE if is_escape else piece for piece, is_escape in pieces)
    escapes = (piece for piece, is_escape in pieces if is_escape)
    tokens = list(_tokens(lexer, masked)) if lexer else []
    if "".join(words for _kind, words in tokens) != masked:  # no lexer, or one that did not finish
        tokens = [(token.Text, masked)]
    lines = [""]
    for kind, words in tokens:
        name = next((name for parent, name in _CLASSES if token.is_token_subtype(kind, parent)), "")
        for number, part in enumerate(words.split("\n")):
            if number:
                lines.append("")
            shown = _with_escapes(part.replace("\r", ""), escapes)
            lines[-1] += f'<span class="{name}">{shown}</span>' if name and shown else shown
    context = {
        "lines": "".join(f'<span class="line">{line}\n</span>' for line in lines),
        "count": len(lines),
        "has_crlf": "\r" in masked,
        "statements": _statements(tokens) if lexer and "sql" in lexer.aliases else [],
    }
    return render_to_string("code_block.html", context).strip()


def _tokens(lexer: Lexer, source: str) -> Iterator[tuple[token._TokenType, str]]:
    """Stops early if it takes too long: for some text, a lexer's time grows with the square of the length."""
    deadline = time.thread_time() + _MAX_CPU_SECONDS_PER_CHARACTER * len(source) + 0.01
    for _place, kind, words in lexer.get_tokens_unprocessed(source):
        if time.thread_time() > deadline:
            return
        yield kind, words


def _with_escapes(part: str, escapes: Iterator[str]) -> str:
    first, *others = html.escape(part).split(_ESCAPE)
    return first + "".join(f"<mark>{next(escapes)}</mark>{other}" for other in others)


def _statements(tokens: list[tuple[token._TokenType, str]]) -> list[tuple[str, int]]:
    """The line on which each kind of SQL statement first begins, so that hundreds of rows cannot bury one."""
    line, words = 1, [(";", 0)]
    for kind, value in tokens:
        if value.strip() and not token.is_token_subtype(kind, token.Comment):
            words.append(("" if token.is_token_subtype(kind, token.String) else value, line))
        line += value.count("\n")
    found: dict[str, int] = {}
    for (before, _line), (word, line) in pairwise(words):
        if before == ";" and word.isalpha():
            found.setdefault(word.upper(), line)
    return list(found.items()) if 1 < len(found) <= _MAX_STATEMENTS else []
