"""Reads a bank's pain.002 or camt.052, .053 or .054 into lines."""

from collections.abc import Iterator
from io import BytesIO

from lxml import etree

from approvals.execution.sepa import camt, pain002
from approvals.execution.sepa.elements import Element, local_name, unreadable
from approvals.execution.sepa.report_lines import Line

_STATEMENTS = {"BkToCstmrStmt": "Stmt", "BkToCstmrAcctRpt": "Rpt", "BkToCstmrDbtCdtNtfctn": "Ntfctn"}
_ORDERS = ("CstmrCdtTrfInitn", "CstmrDrctDbtInitn")
_STATUS_REPORTS = ("CstmrPmtStsRpt", "pain.002.001.02")
_NAMES = ("TxDtls", "Ntry", *_STATEMENTS.values(), *_STATEMENTS, *_ORDERS, *_STATUS_REPORTS)


def parse(raw: bytes) -> list[Line]:
    """Refuses the file whole, with the cause, if any of it cannot be read."""
    try:
        parts = list(_parts(raw))
    except etree.XMLSyntaxError as error:
        raise unreadable(
            "It is a ZIP archive. Upload the files in it." if raw[:2] == b"PK" else f"It is not XML: {error.msg}."
        ) from None
    if not parts:
        raise unreadable("It is neither a pain.002 status report nor a camt.052, camt.053 or camt.054.")
    for number, lines in enumerate(parts):
        for line in lines:
            line.part = number
    return [line for lines in parts for line in lines]


def _parts(raw: bytes) -> Iterator[list[Line]]:
    """The lines of each statement or status report in the file."""
    statement, has_statement = camt.StatementReader(), False
    for element in _elements(raw):
        name = local_name(element.tag)
        if name == "TxDtls":
            statement.add_details(element)
        elif name == "Ntry":
            statement.add_entry(element)
        elif name in _STATEMENTS.values():
            yield statement.finish(element)
            statement, has_statement = camt.StatementReader(), True
        elif name in _STATEMENTS:
            if not has_statement or statement.lines:
                raise unreadable(f"Its entries are in no statement ({_STATEMENTS[name]}).", element)
            has_statement = False
        elif name in _ORDERS:
            raise unreadable("It is a payment order. Upload the bank's answer to it: a pain.002 or a camt.053.")
        else:
            yield list(pain002.read(element))


def _elements(raw: bytes) -> Iterator[Element]:
    """Each of `_NAMES` as it ends. It is emptied once read, so a long statement is never in memory as a tree."""
    events = etree.iterparse(
        BytesIO(raw.lstrip(b" \t\r\n")),
        tag=[f"{{*}}{name}" for name in _NAMES],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=True,
    )
    for number, (_, element) in enumerate(events):
        if number == 0 and element.getroottree().docinfo.doctype:
            raise unreadable("It has a DOCTYPE, which no bank's report has.")
        yield element
        element.clear()
