"""Reads the entries of a statement, an intraday report or a notification."""

from collections.abc import Iterator
from dataclasses import replace

from approvals.execution.sepa.report_lines import (
    Element,
    Line,
    LineKind,
    Money,
    amounts,
    find_all,
    reason_text,
    text_at,
    unreadable,
)

# Sub-families of the bank transaction code.
_FEES = ("CHRG", "COMM", "COMT", "FEES")
_RETURNS = ("ARET", "RRTN")


def read(message: Element, part: str) -> Iterator[Line]:
    if not (statements := find_all(message, part)):
        raise unreadable(f"It holds no statement ({part}).", message)
    for statement in statements:
        account = "".join(text_at(statement, "Acct/Id/IBAN").split()).upper()
        for entry in find_all(statement, "Ntry"):
            yield from _read_entry(entry, account)


def _read_entry(entry: Element, account: str) -> Iterator[Line]:
    status = (text_at(entry, "Sts/Cd") or text_at(entry, "Sts/Prtry") or text_at(entry, "Sts")).upper()
    if not status or not (booked := amounts(entry, "Amt")):
        raise unreadable("An entry has no status or no amount.", entry)
    whole = Line(
        _booking_kind(entry, entry) if status == "BOOK" else LineKind.PENDING,
        amounts=booked,
        account=account,
        reference=text_at(entry, "AcctSvcrRef") or text_at(entry, "NtryRef"),
        booked_on=(text_at(entry, "BookgDt/Dt") or text_at(entry, "BookgDt/DtTm"))[:10],
    )
    details = find_all(entry, "NtryDtls/TxDtls")
    # One entry for a whole file. Some banks give it one set of details, which names no transfer.
    if len(details) <= 1 and not any(_end_to_end_id(each) for each in details):
        named = ("NtryDtls/Btch", "NtryDtls/TxDtls/Refs")
        yield replace(
            whole, file_ids=tuple(text_at(entry, f"{at}/{id}") for at in named for id in ("MsgId", "PmtInfId"))
        )
        return
    for each in details:
        kind = _booking_kind(entry, each) if status == "BOOK" else whole.kind
        own = amounts(each, "AmtDtls/InstdAmt/Amt", "Amt", "AmtDtls/TxAmt/Amt")
        if kind == LineKind.DEBITED:  # a fee may quote the amount that it is for
            taken = booked if len(details) == 1 else amounts(each, "Amt", "AmtDtls/TxAmt/Amt")
            own = tuple(money for money in own if not _exceeds_any(money, taken))
        if not own and len(details) == 1:
            own = booked
        yield replace(
            whole,
            kind=kind,
            end_to_end_id=_end_to_end_id(each) or "NOTPROVIDED",
            amounts=own,
            reference=text_at(each, "Refs/AcctSvcrRef") or whole.reference,
            detail=reason_text(find_all(each, "RtrInf")),
        )


def _exceeds_any(money: Money, others: tuple[Money, ...]) -> bool:
    return any(currency == money[1] and amount < money[0] for amount, currency in others)


def _end_to_end_id(details: Element) -> str:
    return text_at(details, "Refs/EndToEndId").replace("NOTPROVIDED", "")


def _booking_kind(entry: Element, details: Element) -> LineKind:
    def code_at(path: str) -> str:
        return (text_at(details, path) or text_at(entry, path)).upper()

    if code_at("CdtDbtInd") not in ("DBIT", "CRDT"):
        raise unreadable("An entry is neither a debit nor a credit (CdtDbtInd).", details)
    family = code_at("BkTxCd/Domn/Fmly/SubFmlyCd")
    if family in _FEES:
        return LineKind.UNRELATED
    is_reversal = code_at("RvslInd") in ("TRUE", "1")
    is_return = family in _RETURNS or bool(find_all(details, "RtrInf"))
    if code_at("CdtDbtInd") == "DBIT":
        return LineKind.REVERSED if is_reversal or is_return else LineKind.DEBITED
    return LineKind.REVERSED if is_reversal and not is_return else LineKind.CREDITED  # some banks flag a return as both
