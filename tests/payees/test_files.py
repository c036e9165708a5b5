"""Lists of suppliers, as people and their programs save them."""

import io
from datetime import date

import pytest
import xlsxwriter

from approvals.core import exceptions
from approvals.policy.payee_import import rows, tables
from tests.payees.support import workbook

IBAN = "DE89370400440532013000"
HEADER = ["Name", "IBAN", "Routing number", "Sort code", "BIC", "Account number"]
CELLS = [
    ["Müller & Söhne", IBAN, "", "", "COBADEFFXXX", ""],
    ["Example Tools Inc", "", "021000021", "", "", "000123456789"],
    ["Example Print Ltd", "", "", "60-16-13", "", "31926819"],
    ["Example Denki KK", "", "", "", "BOTKJPJT", "0123456"],
]
EXPECTED = [
    ("Müller & Söhne", IBAN),
    ("Example Tools Inc", "us:021000021:000123456789"),
    ("Example Print Ltd", "uk:601613:31926819"),
    ("Example Denki KK", "bic:BOTKJPJT:0123456"),
]


def as_text(separator=",", header=HEADER, end="\n"):
    return "".join(separator.join(row) + end for row in [header, *CELLS])


def read(content):
    return rows.read(tables.read(content.encode() if isinstance(content, str) else content))


FILES = {
    "plain": as_text,
    "Excel in Germany": lambda: as_text(";", end="\r\n").encode("cp1252"),
    "CSV UTF-8": lambda: as_text().encode("utf-8-sig"),
    "Unicode text": lambda: as_text("\t").encode("utf-16"),
    "old Mac": lambda: as_text(end="\r"),
    "a title, and empty rows": lambda: "sep=;\nSuppliers, May\n;;\n\n" + as_text(";", end="\n;;;;;\n\n"),
    "other headings": lambda: as_text(",", ["VENDOR_NAME*", " iban ", "ABA", "Sort-Code", "SWIFT/BIC", "Account No."]),
    "kept as text": lambda: as_text().replace("000123456789", '"=""000123456789"""').replace("021000021", "'021000021"),
    "workbook": lambda: workbook([HEADER, *CELLS]),
    "untidy workbook": lambda: workbook(
        [["Suppliers", date(2027, 1, 1)], [], HEADER, [], *CELLS[:2], HEADER, *CELLS[2:]],
        first_cell="B3",
        Notes=[["Ask Sam"]],
        hidden=[HEADER, CELLS[0]],
    ),
}


@pytest.mark.parametrize("form", FILES)
def test_every_form_reads_alike(form):
    assert [(row.name, row.account or row.error) for row in read(FILES[form]())] == EXPECTED


def test_rows_have_the_numbers_that_a_spreadsheet_shows():
    assert [row.number for row in read(f'Title\n\nName,IBAN,Address\nA,{IBAN},"1 Road\nTown"\n\nB,x,\n')] == [4, 6]
    assert [row.number for row in read(workbook([HEADER, [], CELLS[0]], first_cell="C4"))] == [6]


def test_the_clearest_heading_wins():
    [row] = read(f"Supplier,Contact name,Supplier name,Account,IBAN\n70001,Sam,Example GmbH,4400,{IBAN}")
    assert (row.name, row.account) == ("Example GmbH", IBAN)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("A,,021000021,,,1.23457E+11", "Account number: a spreadsheet has turned it into 1.23457E+11"),
        ("A,,021000021,,,123456.0", "turned it into"),
        ("A,,021000021,,,12345678901234500", "rounded to 15 digits"),
        ("A,,21000021,,,123456", "Routing number: 21000021 has 8 digits and needs 9"),
        ("A,,,601613,,1926819", "has 7 digits and needs 8"),
        ("A,,,1613,,31926819", "has 4 digits and needs 6"),
        ("A,,,,,31926819", "needs a routing number"),
        ("A,,021000021,601613,,31926819", "both"),
        (f"A,{IBAN},,601613,,31926819", "different accounts"),
        (f"A,{IBAN[:-1]}1,,,,", "checksum"),
        (f",{IBAN},,,,", "Name: there is no name"),
        (f"#REF!,{IBAN},,,,", "Name: there is no name"),
        ("Total", "no IBAN or account number"),
        ("A, Inc,,,,BOTKJPJT,0123456", "more cells than the header"),
        (f'A,{IBAN},,,"x,\nB,GB82WEST12345698765432,,,,', "quote"),
    ],
)
def test_a_bad_row_says_why(line, cause):
    [row] = read(",".join(HEADER) + "\n" + line)
    assert cause in row.error
    assert not row.account


def test_one_number_without_its_zeros_puts_the_others_in_doubt():
    saved_by_excel = "Name,Routing number,Account number\nA,21000021,5678\nB,121000248,123456\n"
    assert "as a number in row 2 has" in read(saved_by_excel)[1].error
    assert read(saved_by_excel + "C,121000248,00777\n")[1].account == "us:121000248:123456"


@pytest.mark.parametrize(
    ("cells", "account"),
    [
        ([121000248, "", "", "123456"], "us:121000248:123456"),
        (["", 601613, "", 31926819], "uk:601613:31926819"),
        (["121000248", "", "", "12345678901234500"], "us:121000248:12345678901234500"),
        (["121000248", "", "", 123456], ""),
        (["", "", "BOTKJPJT", 1234567], ""),
        ([21000021, "", "", "123456"], ""),
        (["", date(2013, 12, 1), "BOTKJPJT", "31926819"], ""),
    ],
)
def test_a_number_cell_is_taken_only_where_its_length_shows_that_it_is_whole(cells, account):
    [row] = read(workbook([HEADER, ["A", "", *cells]]))
    assert row.account == account
    assert account or "Format the column as text" in row.error


def vast_workbook():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Name")
        sheet.write("XFD1048576", "x")
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "No header"),
        (lambda: f"A,{IBAN}", "It needs a column Name"),
        (lambda: "Name,IBAN\n", "no rows"),
        (lambda: "Name,IBAN,iban\n", "mean the same"),
        (lambda: b"\x89PNG\r\n\x1a\n\x00\x00\x81", "neither"),
        (lambda: workbook([HEADER, *CELLS])[:900], "cannot be opened"),
        (lambda: workbook([HEADER, *CELLS], Old=[HEADER, *CELLS]), '"Suppliers" and "Old"'),
        (vast_workbook, "far outside"),
        (lambda: "Name,IBAN\n" + "A,x\n" * (tables.MAX_ROWS + 1), "at most 20,000 rows"),
        (lambda: b"x" * (tables.MAX_BYTES + 1), "at most 10 MB"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, cause):
    with pytest.raises(exceptions.RequestError) as raised:
        read(make())
    assert cause in raised.value.detail
