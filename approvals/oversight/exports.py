"""Exports. Each goes on the record before its first byte is sent, and is written a batch at a time."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import orjson

from approvals.core import text
from approvals.proposals.models import Proposal
from audit import bundle, export, log, tree
from audit.proof import kinds
from audit.proof.canonical import JSON

BATCH_SIZE = 200

# Where a cell begins, also for a spreadsheet that splits at semicolons, and a formula follows.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def log_export(what: str, filters: Mapping[str, str], *, actor: str) -> None:
    with log.Transaction() as transaction:
        transaction.record(kinds.EXPORTED, actor=actor, subject=tree.SUBJECT, what=what, filters=dict(filters))


def whole_log(*, actor: str) -> Iterator[bytes]:
    log_export("the whole log", {}, actor=actor)
    return export.lines()


def evidence(proposal: Proposal, *, actor: str, since: int | None) -> bytes:
    built = bundle.build(proposal.id, since=since)
    log_export("an evidence bundle", {"proposal": proposal.id}, actor=actor)
    return orjson.dumps(built, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def as_json_lines(batches: Iterable[list[JSON]]) -> Iterator[bytes]:
    for rows in batches:
        yield b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def as_csv(batches: Iterable[list[JSON]], columns: Sequence[str], numbers: Collection[str] = ()) -> Iterator[bytes]:
    """With a byte order mark, without which Excel does not read UTF-8. `numbers` may begin with a minus."""
    yield ",".join(columns).encode("utf-8-sig") + b"\r\n"
    for rows in batches:
        buffer = io.StringIO()
        cells = ([row[name] if name in numbers else _cell(row[name]) for name in columns] for row in rows)
        csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(cells)
        yield buffer.getvalue().encode()


def as_text(value: object) -> str:
    """Hidden characters become escapes."""
    words = orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)
    return words if words.isascii() and words.isprintable() else text.escape_hidden(words)


def _cell(value: object) -> str:
    return "" if value is None else _FORMULA.sub(r"\1'", as_text(value))
