"""Writes rows as XLSX, through temporary files, so that its memory does not grow with their number."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum, auto
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from xlsxwriter import Workbook

from approvals.oversight import exports
from audit.proof.canonical import JSON

ROWS_PER_SHEET = 2**20 - 1  # all that Excel has, below the heading

_MAX_DIGITS = 15  # Excel rounds away any more
_MAX_CHARACTERS = 32_767  # of a cell
_FIRST_YEAR = 1901
_COLUMN_WIDTH = 20
_CHUNK_BYTES = 2**16


class CellType(Enum):
    TEXT = auto()
    NUMBER = auto()
    DAY = auto()
    TIME = auto()


def as_xlsx(
    batches: Iterable[list[JSON]], columns: Sequence[str], types: Mapping[str, CellType], zone: ZoneInfo
) -> Iterator[bytes]:
    """A spreadsheet's times have no zone, so they are written in this one, and the sheet is named after it."""
    with TemporaryDirectory(prefix="countersign-") as folder:
        path = Path(folder, "export.xlsx")
        with Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            writer = _Writer(workbook, columns, types, zone)
            for row in chain.from_iterable(batches):
                writer.add(row)
        with path.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")


class _Writer:
    def __init__(self, workbook: Any, columns: Sequence[str], types: Mapping[str, CellType], zone: ZoneInfo) -> None:
        self._workbook, self._columns, self._types, self._zone = workbook, columns, types, zone
        self._format = cache(lambda code: workbook.add_format({"num_format": code}))
        self._add_sheet()

    def add(self, row: JSON) -> None:
        if self._row == ROWS_PER_SHEET:
            self._add_sheet()
        self._row += 1
        for column, name in enumerate(self._columns):
            if row[name] is not None:
                self._write(column, row[name], self._types.get(name, CellType.TEXT))

    def _add_sheet(self) -> None:
        place = self._zone.key.rpartition("/")[2]
        self._sheet = self._workbook.add_worksheet(f"{len(self._workbook.worksheets()) + 1}, {place} time"[:31])
        self._sheet.set_column(0, len(self._columns) - 1, _COLUMN_WIDTH)
        self._sheet.freeze_panes(1, 0)
        self._sheet.write_row(0, 0, self._columns, self._workbook.add_format({"bold": True}))
        self._row = 0

    def _write(self, column: int, value: Any, type: CellType) -> None:
        """What a spreadsheet cannot hold exactly is written as text."""
        if type == CellType.NUMBER and len((number := Decimal(value)).as_tuple().digits) <= _MAX_DIGITS:
            decimals = "0" * len(str(value).partition(".")[2])
            self._sheet.write_number(self._row, column, number, self._format(f"#,##0.{decimals}".rstrip(".")))
        elif type == CellType.DAY and (day := date.fromisoformat(value)).year >= _FIRST_YEAR:
            self._sheet.write_datetime(self._row, column, day, self._format("yyyy-mm-dd"))
        elif type == CellType.TIME:
            local = datetime.fromisoformat(value).astimezone(self._zone).replace(tzinfo=None, microsecond=0)
            self._sheet.write_datetime(self._row, column, local, self._format("yyyy-mm-dd hh:mm:ss"))
        else:
            self._write_text(column, exports.as_text(value))

    def _write_text(self, column: int, words: str) -> None:
        if len(words) > _MAX_CHARACTERS:
            words = words[: _MAX_CHARACTERS - 1] + "…"
        if words.startswith("<r>") and words.endswith("</r>"):  # XlsxWriter would take it for its own markup
            self._sheet.write_rich_string(self._row, column, words[0], words[1], words[2:], self._format("@"))
        else:
            self._sheet.write_string(self._row, column, words, self._format("@"))
