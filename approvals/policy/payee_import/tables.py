"""Finds the table of suppliers in a CSV file or a workbook."""

import csv
import io
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import charset_normalizer
import orjson

from approvals.core import exceptions, text
from approvals.policy.payee_import import columns, workbook_reader

MAX_BYTES = 10 * 2**20
MAX_ROWS = 20_000

_HEADER_WITHIN = 50  # rows that are not empty
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_READER_SECONDS = 60

Cell = str | float | None  # only a workbook has numbers, and None for a date or an error
NumberedRow = tuple[int, Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    header: list[str]
    positions: dict[str, int]  # by field
    rows: list[NumberedRow]  # below the header, without empty ones, and numbered as a spreadsheet shows them
    encoding: str = ""  # empty for a workbook

    def heading(self, field: str) -> str:
        return text.one_line(self.header[self.positions[field]], 50)


def read(raw: bytes) -> Table:
    if len(raw) > MAX_BYTES:
        raise exceptions.TooLarge("too_large", f"A list of suppliers can be at most {MAX_BYTES // 2**20} MB.")
    table = _from_workbook(raw) if raw.startswith(_WORKBOOK_STARTS) else _from_csv(raw)
    if not table:
        raise _refusal(f"No header was found in the file's first {_HEADER_WITHIN} rows. {columns.EXPECTED}")
    if not table.rows:
        raise _refusal("The file has no rows below its header.")
    if len(table.rows) > MAX_ROWS:
        raise exceptions.TooLarge("too_large", f"A list can have at most {MAX_ROWS:,} rows. Split the file.")
    return table


def _from_workbook(raw: bytes) -> Table | None:
    command = [sys.executable, "-P", "-B", workbook_reader.__file__]
    try:
        ended = subprocess.run(command, input=raw, capture_output=True, env={}, timeout=_READER_SECONDS, check=True)
        sheets = orjson.loads(ended.stdout)
    except subprocess.SubprocessError, orjson.JSONDecodeError:
        raise _refusal(
            "This workbook cannot be opened. It is damaged, has a password, or has cells far outside its table. "
            "Copy the table to a new workbook."
        ) from None
    tables = {name: table for name, rows in sheets.items() if (table := _find_table(rows))}
    filled = {name: table for name, table in tables.items() if table.rows}
    if len(filled) > 1:
        one, other, *_ = (text.one_line(name, 50) for name in filled)
        raise _refusal(f'The sheets "{one}" and "{other}" both list suppliers. Hide all but the one to import.')
    return next(iter((filled or tables).values()), None)


def _from_csv(raw: bytes) -> Table | None:
    decoded = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=10).best()
    if decoded is None or "\x00" in (content := str(decoded)):
        raise _refusal('This is neither a workbook nor text in a known encoding. Save it as XLSX or "CSV UTF-8".')
    for delimiter in _DELIMITERS:
        if table := _find_table(_csv_rows(content, delimiter), decoded.encoding):
            return table
    return None


def _csv_rows(content: str, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from enumerate(reader, 1)
    except csv.Error:
        raise _refusal(f"A cell that reaches line {reader.line_num:,} is too long. Is a quote left open?") from None


def _find_table(rows: Iterable[NumberedRow], encoding: str = "") -> Table | None:
    filled = ((number, cells) for number, cells in rows if any(str(cell).strip() for cell in cells))
    for _, cells in islice(filled, _HEADER_WITHIN):
        header = [str(cell) for cell in cells]
        if positions := columns.find(header):
            below = (row for row in filled if row[1] != cells)  # a report repeats its header on each page
            return Table(header, positions, list(islice(below, MAX_ROWS + 1)), encoding)
    return None


def _refusal(detail: str) -> exceptions.InvalidInput:
    return exceptions.InvalidInput(((), detail))
