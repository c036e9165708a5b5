"""Reads each row's name and account. A number that a spreadsheet may have damaged is refused, and never mended."""

import re
from dataclasses import dataclass

import pydantic

from approvals.actions import accounts
from approvals.actions.fields import Name
from approvals.core import text
from approvals.policy.payee_import.tables import Cell, NumberedRow, Table
from approvals.policy.payees import name_key

ENTER_AS_TEXT = "Format the column as text, and enter it again from the supplier's own details"

_NAME = pydantic.TypeAdapter(Name)
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([0-9].*)""")  # the two ways to make Excel leave a number alone
_REFORMATTED = re.compile(r"[0-9]+([.,][0-9]+)?[Ee]\+[0-9]+|[0-9]+[.,][0-9]+([Ee][0-9]+)?|[0-9]{1,3}(,[0-9]{3})+")
_ROUNDED = re.compile(r"[1-9][0-9]{14}0+")  # a spreadsheet keeps 15 digits
_WITHOUT_ZEROS = re.compile(r"[1-9][0-9]*")
_IBAN_START = re.compile(r"[A-Za-z]{2}[0-9]{2}")
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")
_NO_VALUE = {"-", "\u2013", "\u2014", "n/a", "na", "null", "none"}
_DIGITS = {"routing_number": 9, "sort_code": 6}
_UK_ACCOUNT_DIGITS = 8


@dataclass
class Row:
    number: int
    name: str
    account: str = ""  # its key
    error: str = ""


def read(table: Table) -> list[Row]:
    reader = _RowReader(table)
    return [reader.read(row) for row in table.rows]


class _RowReader:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._row_that_lost_zeros = self._find_lost_zeros() if table.encoding else None

    def read(self, numbered: NumberedRow) -> Row:
        cells = self._cells(numbered)
        row = Row(numbered[0], text.one_line(_text(cells.get("name")), 200))
        try:
            self._check_shape(numbered)
            row.name = self._name(cells)
            row.account = self._account(cells)
        except ValueError as error:
            row.error = f"{error}."
        return row

    def _cells(self, numbered: NumberedRow) -> dict[str, Cell]:
        """By field, without those that are empty."""
        cells = {field: numbered[1][at] for field, at in self._table.positions.items() if at < len(numbered[1])}
        return {
            field: cell
            for field, cell in cells.items()
            if cell is None or (_text(cell) and _text(cell).casefold() not in _NO_VALUE)
        }

    def _check_shape(self, numbered: NumberedRow) -> None:
        if not self._table.encoding:
            return
        cells, width = numbered[1], len(self._table.header)
        if any(map(_text, cells[width:])):
            raise ValueError("It has more cells than the header. Put quotes round a cell that holds the separator")
        # An open quote takes in the rows below it, which must not go missing unnoticed.
        lines = [line for cell in cells for line in str(cell).splitlines()[1:]]
        if any(
            max(map(line.count, ",;\t|")) >= width - 1 and re.search("[0-9]{6}|[A-Z]{2}[0-9]{2}", line)
            for line in lines
        ):
            raise ValueError("A quote seems to be left open, so the rows below it were read as part of this one")

    def _name(self, cells: dict[str, Cell]) -> str:
        name = " ".join(_text(cells.get("name")).split())
        if not name_key(name) or _ERROR.fullmatch(name):
            raise ValueError(f"{self._table.heading('name')}: there is no name")
        try:
            return _NAME.validate_python(name)
        except pydantic.ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{self._table.heading('name')}: {cause}") from None

    def _account(self, cells: dict[str, Cell]) -> str:
        """Lists often give one account in several ways, such as an IBAN with its BIC."""
        codes = [field for field in accounts.SCHEMES if field in cells]
        national = [field for field in codes if field != "bic"]
        if len(national) > 1:
            raise ValueError("It has both a routing number and a sort code. Keep one")
        if "iban" in cells:
            iban = accounts.normalise(self._checked(cells, "iban"))
            if national and "account_number" in cells:
                numbered = self._numbered_account(cells, national[0])
                if accounts.identity(iban) != numbered:
                    raise ValueError("Its IBAN and its account number name different accounts. Keep one")
            return iban
        if "account_number" not in cells:
            raise ValueError("There is no IBAN or account number")
        if codes:
            return self._numbered_account(cells, codes[0])
        if _IBAN_START.match(number := _text(cells["account_number"])):
            return accounts.normalise(number)
        raise ValueError("An account number needs a routing number, a sort code or a BIC")

    def _numbered_account(self, cells: dict[str, Cell], code: str) -> str:
        digits = _UK_ACCOUNT_DIGITS if code == "sort_code" else None
        fields = {code: self._checked(cells, code, _DIGITS.get(code))}
        fields["account_number"] = number = self._checked(cells, "account_number", digits)
        if not digits:  # so nothing in the number itself can show that it is whole
            heading = self._table.heading("account_number")
            if not isinstance(cells["account_number"], str):
                raise ValueError(f"{heading}: it is stored as a number, which drops zeros and digits. {ENTER_AS_TEXT}")
            if self._table.encoding and _ROUNDED.fullmatch(number):
                raise ValueError(
                    f"{heading}: {number} looks rounded to 15 digits. If it is right, write it with a space in it"
                )
            if self._row_that_lost_zeros and _WITHOUT_ZEROS.fullmatch(number):
                raise ValueError(
                    f"{heading}: {number} may have lost zeros at its start, as a number in row "
                    f"{self._row_that_lost_zeros} has. {ENTER_AS_TEXT}"
                )
        return accounts.key_of(fields)

    def _checked(self, cells: dict[str, Cell], field: str, digits: int | None = None) -> str:
        value = _text(cells[field])
        if cells[field] is None:
            cause = "the spreadsheet holds a date or an error here"
        elif _REFORMATTED.fullmatch(value):
            cause = f"a spreadsheet has turned it into {text.one_line(value, 50)}"
        elif digits and _is_short(value, digits):
            cause = f"{value} has {len(value)} digits and needs {digits}, so it may have lost zeros at its start"
        else:
            return value
        raise ValueError(f"{self._table.heading(field)}: {cause}. {ENTER_AS_TEXT}")

    def _find_lost_zeros(self) -> int | None:
        """A CSV file does not say which cells were numbers. One that is too short shows that a spreadsheet saved it."""
        found = None
        for numbered in self._table.rows:
            cells = self._cells(numbered)
            if _text(cells.get("account_number")).startswith("0") and _text(cells["account_number"]).isdigit():
                return None  # that column was kept as text
            lengths = _DIGITS | ({"account_number": _UK_ACCOUNT_DIGITS} if "sort_code" in cells else {})
            if not found and any(_is_short(_text(cells.get(field)), digits) for field, digits in lengths.items()):
                found = numbered[0]
        return found


def _is_short(value: str, digits: int) -> bool:
    return len(value) < digits and bool(_WITHOUT_ZEROS.fullmatch(value))


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        cell = cell.strip()
        return (match[1] or match[2] or "") if (match := _KEPT_AS_TEXT.fullmatch(cell)) else cell
    return "" if cell is None else str(cell).removesuffix(".0")
