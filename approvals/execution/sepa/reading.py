"""Reads a bank's pain.002 or camt.052, .053 or .054 into lines.

Elements are found by their local names, as banks send every version, and files that fit no schema or lack a namespace.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any

from lxml import etree

from approvals import refusals, text

Element = Any
Money = tuple[Decimal, str]

_AMOUNT = re.compile(r"\+?([0-9]{1,18}(\.[0-9]{0,8})?|\.[0-9]{1,8})")
_STATEMENTS = {"BkToCstmrStmt": "Stmt", "BkToCstmrAcctRpt": "Rpt", "BkToCstmrDbtCdtNtfctn": "Ntfctn"}
_ORDERS = ("CstmrCdtTrfInitn", "CstmrDrctDbtInitn")
_REPEAT = re.compile(
    r"\b(AM05|DU0[1-5]|DUPL|RF01)\b|duplica|already (?:exist|been|process|receiv|submit|sent|used|paid)", re.IGNORECASE
)


class Says(StrEnum):
    READABLE = "well formed"
    ACCEPTED = "accepted"  # which is not yet paid
    PENDING = "pending"
    SETTLED = "settled"
    REJECTED = "rejected"
    REPEATED = "rejected as a repeat"  # which says nothing of how the first went
    DEBITED = "debited"
    CREDITED = "credited"


@dataclass(frozen=True)
class Line:
    says: Says
    end_to_end_id: str = ""  # empty where the line is about a whole file, or about something else
    file_ids: tuple[str, ...] = ()  # message and payment ids
    amounts: tuple[Money, ...] = ()  # as instructed, and as booked
    account: str = ""
    reference: str = ""  # the bank's
    booked_on: str = ""
    detail: str = ""
    with_group: bool = False  # of a rejection: all that it was sent with is rejected too


def read(raw: bytes) -> list[Line]:
    """Refuses the file whole, with the cause, if any of it cannot be read."""
    try:
        root = etree.fromstring(raw.lstrip(b" \t\r\n"), etree.XMLParser(resolve_entities=False, remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise _unreadable(
            "It is a ZIP archive. Upload the files in it." if raw[:2] == b"PK" else f"It is not XML: {error.msg}."
        ) from None
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise _unreadable("It has a DOCTYPE, which no bank's report has.")
    lines: list[Line] = []
    messages = list(root.iter(*(f"{{*}}{name}" for name in ("CstmrPmtStsRpt", *_STATEMENTS, *_ORDERS))))
    for message in messages:
        if (name := etree.QName(message).localname) in _ORDERS:
            raise _unreadable("It is a payment order. Upload the bank's answer to it: a pain.002 or a camt.053.")
        lines += _statements(message, _STATEMENTS[name]) if name in _STATEMENTS else _statuses(message)
    if not messages:
        raise _unreadable("It is neither a pain.002 status report nor a camt.052, camt.053 or camt.054.")
    return lines


def _statuses(report: Element) -> Iterator[Line]:
    """The most particular first, so that a rejected transfer is settled before its accepted group is heard."""
    if not (groups := _all(report, "OrgnlGrpInfAndSts")):
        raise _unreadable("It does not say what it is about (OrgnlGrpInfAndSts).", report)
    message_id, group = _text(groups[0], "OrgnlMsgId"), _status(groups[0], "GrpSts", None)
    wholes = [replace(group, file_ids=(message_id,))] if group else []
    for part in _all(report, "OrgnlPmtInfAndSts") or [report]:  # before version 3, transfers stand by themselves
        payment = _status(part, "PmtInfSts", group)
        for transfer in _all(part, "TxInfAndSts"):
            if line := _status(transfer, "TxSts", payment or group) or payment or group:
                yield replace(
                    line,
                    end_to_end_id=_text(transfer, "OrgnlEndToEndId") or "NOTPROVIDED",
                    amounts=_amounts(transfer, "OrgnlTxRef/Amt/InstdAmt"),
                    reference=_text(transfer, "AcctSvcrRef") or _text(transfer, "ClrSysRef"),
                )
        if payment:
            yield replace(payment, file_ids=(message_id, _text(part, "OrgnlPmtInfId")))
            if payment.says == Says.REPEATED:
                wholes = [replace(each, says=Says.REPEATED) if each.says == Says.REJECTED else each for each in wholes]
    yield from wholes


def _status(holder: Element, name: str, outer: Line | None) -> Line | None:
    """`outer` is what was said of the group that this is in: a reason that is given there holds here too."""
    if not (code := _text(holder, name).upper()):
        return None
    detail = f"{code} {_words(_all(holder, 'StsRsnInf'))}".strip()
    if code in ("RJCT", "CANC"):
        is_repeat = _REPEAT.search(detail) or (outer and outer.says == Says.REPEATED)
        with_group = name != "TxSts" or bool(outer and outer.with_group)
        return Line(Says.REPEATED if is_repeat else Says.REJECTED, detail=detail, with_group=with_group)
    other = Says.ACCEPTED if code.startswith("AC") or code == "PART" else Says.PENDING
    says = {"ACTC": Says.READABLE, "ACSC": Says.SETTLED, "ACCC": Says.SETTLED}.get(code, other)
    # A group that is settled may still hold a transfer that is not.
    return Line(Says.ACCEPTED if says == Says.SETTLED and name != "TxSts" else says, detail=detail)


def _statements(message: Element, part: str) -> Iterator[Line]:
    if not (statements := _all(message, part)):
        raise _unreadable(f"It holds no statement ({part}).", message)
    for statement in statements:
        account = "".join(_text(statement, "Acct/Id/IBAN").split()).upper()
        for entry in _all(statement, "Ntry"):
            yield from _entry(entry, account)


def _entry(entry: Element, account: str) -> Iterator[Line]:
    status = (_text(entry, "Sts/Cd") or _text(entry, "Sts/Prtry") or _text(entry, "Sts")).upper()
    if not status or not (booked := _amounts(entry, "Amt")):
        raise _unreadable("An entry has no status or no amount.", entry)
    whole = Line(
        _direction(entry) if status == "BOOK" else Says.PENDING,
        amounts=booked,
        account=account,
        reference=_text(entry, "AcctSvcrRef") or _text(entry, "NtryRef"),
        booked_on=(_text(entry, "BookgDt/Dt") or _text(entry, "BookgDt/DtTm"))[:10],
    )
    details = _all(entry, "NtryDtls/TxDtls")
    # One entry for a whole file. Some banks give it one set of details, which names no transfer.
    if len(details) <= 1 and not any(_end_to_end_id(each) for each in details):
        named = ("NtryDtls/Btch", "NtryDtls/TxDtls/Refs")
        yield replace(whole, file_ids=tuple(_text(entry, f"{at}/{id}") for at in named for id in ("MsgId", "PmtInfId")))
        return
    for each in details:
        own = _amounts(each, "AmtDtls/InstdAmt/Amt", "Amt", "AmtDtls/TxAmt/Amt")
        yield replace(
            whole,
            says=_direction(each) if status == "BOOK" and _text(each, "CdtDbtInd") else whole.says,
            end_to_end_id=_end_to_end_id(each) or "NOTPROVIDED",
            amounts=own or booked * (len(details) == 1),
            reference=_text(each, "Refs/AcctSvcrRef") or whole.reference,
            detail=_words(_all(each, "RtrInf")),
        )


def _end_to_end_id(details: Element) -> str:
    return _text(details, "Refs/EndToEndId").replace("NOTPROVIDED", "")


def _direction(element: Element) -> Says:
    if (indicator := _text(element, "CdtDbtInd").upper()) not in ("DBIT", "CRDT"):
        raise _unreadable("An entry is neither a debit nor a credit (CdtDbtInd).", element)
    return Says.DEBITED if indicator == "DBIT" else Says.CREDITED


def _amounts(element: Element, *paths: str) -> tuple[Money, ...]:
    amounts = []
    for amount in (found for path in paths for found in _all(element, path)):
        digits, currency = (amount.text or "").strip(), amount.get("Ccy", "").strip().upper()
        if not _AMOUNT.fullmatch(digits) or len(currency) != 3:
            raise _unreadable(f'"{text.line(digits, 30)}" is not an amount with a point and a currency.', amount)
        amounts.append((Decimal(digits), currency))
    return tuple(dict.fromkeys(amounts))


def _words(reasons: Any) -> str:
    parts = (
        found.text or "" for each in reasons for at in ("Rsn/Cd", "Rsn/Prtry", "AddtlInf") for found in _all(each, at)
    )
    return " ".join(" ".join(parts).split())


def _all(element: Element, path: str) -> list[Element]:
    return list(element.iterfind("/".join(f"{{*}}{name}" for name in path.split("/"))))


def _text(element: Element, path: str) -> str:
    return next(((found.text or "").strip() for found in _all(element, path)), "")


def _unreadable(cause: str, at: Element = None) -> refusals.Invalid:
    place = f" (line {at.sourceline})" if at is not None else ""
    return refusals.Invalid(((), f"Nothing of this file was used. {cause}{place}"), code="unreadable")
