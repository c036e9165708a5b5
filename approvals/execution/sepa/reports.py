"""Reads a bank's pain.002 or camt.052, .053 or .054 into lines."""

from lxml import etree

from approvals.execution.sepa import camt, pain002
from approvals.execution.sepa.report_lines import Line, unreadable

_STATEMENTS = {"BkToCstmrStmt": "Stmt", "BkToCstmrAcctRpt": "Rpt", "BkToCstmrDbtCdtNtfctn": "Ntfctn"}
_ORDERS = ("CstmrCdtTrfInitn", "CstmrDrctDbtInitn")
_STATUS_REPORTS = ("CstmrPmtStsRpt", "pain.002.001.02")


def parse(raw: bytes) -> list[Line]:
    """Refuses the file whole, with the cause, if any of it cannot be read."""
    try:
        root = etree.fromstring(raw.lstrip(b" \t\r\n"), etree.XMLParser(resolve_entities=False, remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise unreadable(
            "It is a ZIP archive. Upload the files in it." if raw[:2] == b"PK" else f"It is not XML: {error.msg}."
        ) from None
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise unreadable("It has a DOCTYPE, which no bank's report has.")
    lines: list[Line] = []
    messages = list(root.iter(*(f"{{*}}{name}" for name in (*_STATUS_REPORTS, *_STATEMENTS, *_ORDERS))))
    for message in messages:
        if (name := etree.QName(message).localname) in _ORDERS:
            raise unreadable("It is a payment order. Upload the bank's answer to it: a pain.002 or a camt.053.")
        lines += camt.read(message, _STATEMENTS[name]) if name in _STATEMENTS else pain002.read(message)
    if not messages:
        raise unreadable("It is neither a pain.002 status report nor a camt.052, camt.053 or camt.054.")
    return lines
