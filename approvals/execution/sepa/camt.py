"""Reads the entries of a statement, an intraday report or a notification."""

import re
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from approvals.core import text
from approvals.execution.sepa.elements import Element, Fields, children, reason_text, unreadable
from approvals.execution.sepa.report_lines import NO_ID, DaySource, Entry, Line, LineKind, Money

# Sub-families of the bank transaction code.
_FEES = ("CHRG", "COMM", "COMT", "FEES")
_RETURNS = ("ARET", "RRTN")
_DAYS = {
    "BookgDt/Dt": DaySource.BOOKING_DATE,
    "BookgDt/DtTm": DaySource.BOOKING_TIME,
    "ValDt/Dt": DaySource.VALUE_DATE,
    "ValDt/DtTm": DaySource.VALUE_DATE,
}
_FILE_ID = re.compile(r"\b[0-9a-fA-F]{32}\b")


class _Codes(NamedTuple):
    """What kind of booking it is. Each is empty where the details leave it to their entry."""

    direction: str
    family: str
    reversal: str


class _Details(NamedTuple):
    end_to_end_id: str
    reference: str
    file_ids: list[str]
    instructed: list[Money]
    booked: list[Money]
    charges: Decimal
    codes: _Codes
    return_reason: str | None


_NO_DETAILS = _Details("", "", [], [], [], Decimal(), _Codes("", "", ""), None)


class StatementReader:
    """Takes the elements of one statement in the order in which they end: details before their entry."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._details: list[_Details] = []

    def add_details(self, element: Element) -> None:
        fields = Fields(element)
        returns = fields.all("RtrInf")
        self._details.append(
            _Details(
                _id(fields.text("Refs/EndToEndId")),
                _id(fields.text("Refs/AcctSvcrRef")),
                fields.texts("Refs/MsgId", "Refs/PmtInfId", "Refs/InstrId", "Refs/EndToEndId", "AddtlTxInf"),
                fields.amounts("AmtDtls/InstdAmt/Amt"),
                fields.amounts("Amt", "AmtDtls/TxAmt/Amt"),
                _charges(fields),
                _codes(fields),
                reason_text(returns) if returns else None,
            )
        )

    def add_entry(self, element: Element) -> None:
        details, self._details = self._details, []
        self.lines += _read_entry(Fields(element), details)

    def finish(self, statement: Element) -> list[Line]:
        account = "".join(iban for each in children(statement, "Acct") for iban in Fields(each).text("Id/IBAN").split())
        for line in self.lines:
            line.account = account.upper()
        return self.lines


def whole_line(entry: Entry, *, reference: str = "", detail: str = "") -> Line:
    """The line of an entry that is for a whole file."""
    return Line(
        entry.kind,
        file_ids=entry.file_ids,
        amounts=(entry.amount,),
        reference=reference,
        detail=detail,
        entry=entry,
        is_debit=entry.is_debit,
        booked=entry.amount,
    )


def _read_entry(fields: Fields, details: list[_Details]) -> list[Line]:
    status = (fields.text("Sts/Cd") or fields.text("Sts/Prtry") or fields.text("Sts")).upper()
    if not status or not (amounts := fields.amounts("Amt")):
        raise unreadable("An entry has no status or no amount.", fields.element)
    sole = details[0] if len(details) == 1 else _NO_DETAILS
    codes, is_booked = _codes(fields), status == "BOOK"
    direction = codes.direction or sole.codes.direction
    if is_booked and not direction:
        raise unreadable("An entry is neither a debit nor a credit (CdtDbtInd).", fields.element)

    def is_debit(each: _Details) -> bool:
        return (each.codes.direction or direction) == "DBIT"

    def kind(each: _Details, *, is_debit: bool) -> LineKind:
        return _booking_kind(codes, each, is_debit=is_debit) if is_booked else LineKind.PENDING

    count = sum(int(each[:15]) for each in fields.texts("NtryDtls/Btch/NbOfTxs") if each.isdecimal())
    named = fields.texts("NtryDtls/Btch/MsgId", "NtryDtls/Btch/PmtInfId", "AddtlNtryInf")
    named += [id for each in details for id in each.file_ids]
    signed = [(each, 1 if is_debit(each) == (direction == "DBIT") else -1) for each in details]
    entry = Entry(
        kind(sole, is_debit=direction == "DBIT"),
        direction == "DBIT",
        amounts[0],
        _id(fields.text("AcctSvcrRef")),
        *_day(fields),
        file_ids=tuple(dict.fromkeys(_FILE_ID.findall(" ".join(named).lower()))),
        is_batch=max(count, len(details)) > 1,
        lists_all=count <= len(details),
        adds_up=_adds_up(amounts[0], _charges(fields), signed, lists_all=count <= len(details)),
    )
    if not any(each.end_to_end_id for each in details):
        return [whole_line(entry, reference=sole.reference, detail=sole.return_reason or "")]
    return [
        _line(entry, each, kind(each, is_debit=is_debit(each)), is_debit=is_debit(each), is_sole=each is sole)
        for each in details
    ]


def _line(entry: Entry, details: _Details, kind: LineKind, *, is_debit: bool, is_sole: bool) -> Line:
    booked = details.booked or ([entry.amount] if is_sole and entry.lists_all else [])
    quoted = details.instructed
    if kind == LineKind.DEBITED:  # a fee may quote the amount that it is for
        quoted = [money for money in quoted if not any(_exceeds(money, each) for each in booked)]
    return Line(
        kind,
        details.end_to_end_id or "NOTPROVIDED",
        amounts=tuple(dict.fromkeys([*quoted, *booked])),
        reference=details.reference,
        detail=details.return_reason or "",
        entry=entry,
        is_debit=is_debit,
        booked=next(iter(booked or quoted), None),
    )


def _adds_up(amount: Money, charges: Decimal, signed: list[tuple[_Details, int]], *, lists_all: bool) -> bool:
    """Each of the details comes with -1 if it goes the other way than its entry."""
    total, currency = amount
    if len(signed) == 1 and signed[0][1] < 0:
        return False
    parts = []
    for details, sign in signed:
        # A sole transfer's instructed amount says nothing of what was booked: a return may come back less a fee.
        stated = details.booked or (details.instructed if len(signed) > 1 else [])
        parts += [sign * value for value, code in stated if code == currency][:1]
    if len(parts) < len(signed) or not signed or not lists_all:
        return sum(parts) <= total
    return abs(sum(parts) - total) in (0, charges, sum(details.charges for details, _ in signed))


def _booking_kind(entry: _Codes, details: _Details, *, is_debit: bool) -> LineKind:
    family = details.codes.family or entry.family
    if family in _FEES:
        return LineKind.UNRELATED
    is_reversal = (details.codes.reversal or entry.reversal) in ("TRUE", "1")
    is_return = family in _RETURNS or details.return_reason is not None
    if is_debit:
        return LineKind.REVERSED if is_reversal or is_return else LineKind.DEBITED
    return LineKind.REVERSED if is_reversal and not is_return else LineKind.CREDITED  # some banks flag a return as both


def _codes(fields: Fields) -> _Codes:
    codes = _Codes(*(fields.text(path).upper() for path in ("CdtDbtInd", "BkTxCd/Domn/Fmly/SubFmlyCd", "RvslInd")))
    if codes.direction not in ("DBIT", "CRDT", ""):
        raise unreadable("An entry is neither a debit nor a credit (CdtDbtInd).", fields.element)
    return codes


def _charges(fields: Fields) -> Decimal:
    stated = fields.amounts("Chrgs/Amt", "Chrgs/Rcrd/Amt") or fields.amounts("Chrgs/TtlChrgsAndTaxAmt")
    return sum((value for value, _ in stated), Decimal())


def _day(fields: Fields) -> tuple[date | None, DaySource]:
    for path, source in _DAYS.items():
        if written := fields.text(path):
            try:
                return date.fromisoformat(written[:10]), source
            except ValueError:
                cause = f'"{text.one_line(written, 30)}" is not a date of the form 2027-01-31.'
                raise unreadable(cause, fields.all(path)[0]) from None
    return None, DaySource.NONE


def _exceeds(money: Money, other: Money) -> bool:
    return money[1] == other[1] and money[0] > other[0]


def _id(written: str) -> str:
    return "" if written.upper() in NO_ID else written
