"""Reads a payment status report."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.execution.sepa.lines import Element, Line, Says, amounts, every, text_at, unreadable, words

_NO_TRANSFER = re.compile(r"(?!pain\.001|pacs\.008)[a-z]{4}\.[0-9]{3}", re.IGNORECASE)
_REPEAT = re.compile(
    r"\b(AM05|DU0[1-5]|DUPL|RF01)\b|dupli[ck]|doppel|doublon|dubbel|not unique"
    r"|already (?:exist|been|process|receiv|submit|sent|used|paid)",
    re.IGNORECASE,
)
_NO_ID = ("", "NOTPROVIDED", "NONREF", "UNKNOWN")


def read(report: Element) -> Iterator[Line]:
    """The most particular first, so that a rejected transfer is settled before its accepted group is heard."""
    if not (groups := every(report, "OrgnlGrpInfAndSts")):
        raise unreadable("It does not say what it is about (OrgnlGrpInfAndSts).", report)
    # Every status is optional, and the reason for a file's rejection may stand at any level.
    has_repeat = bool(_REPEAT.search(words(report.iter("{*}StsRsnInf"))))
    is_beside = _NO_TRANSFER.match(text_at(groups[0], "OrgnlMsgNmId"))
    for line in _levels(report, groups[0]):
        if is_beside:
            yield replace(line, says=Says.BESIDE)
        else:
            yield replace(line, says=Says.REPEATED) if line.with_group and has_repeat else line


def _levels(report: Element, header: Element) -> Iterator[Line]:
    message_id, group = text_at(header, "OrgnlMsgId"), _status(header, "GrpSts", None)
    for part in every(report, "OrgnlPmtInfAndSts") or [report]:  # before version 3, transfers stand by themselves
        ids, payment = (message_id, text_at(part, "OrgnlPmtInfId")), _status(part, "PmtInfSts", group)
        above = words([*every(header, "StsRsnInf"), *every(part, "StsRsnInf")])
        for transfer in every(part, "TxInfAndSts"):
            if line := _status(transfer, "TxSts", payment or group) or payment or group:
                is_repeat = line.says == Says.REJECTED and _REPEAT.search(f"{above} {line.detail}")
                yield replace(
                    line,
                    says=Says.REPEATED if is_repeat else line.says,
                    end_to_end_id=text_at(transfer, "OrgnlEndToEndId") or "NOTPROVIDED",
                    amounts=amounts(transfer, "OrgnlTxRef/Amt/InstdAmt"),
                    reference=text_at(transfer, "AcctSvcrRef") or text_at(transfer, "ClrSysRef"),
                    sent_in=tuple(id.lower() for id in ids if id.upper() not in _NO_ID),
                )
        if payment:
            yield replace(payment, file_ids=ids)
    if group:
        yield replace(group, file_ids=(message_id,))


def _status(holder: Element, name: str, outer: Line | None) -> Line | None:
    """`outer` is what was said of the group that this is in."""
    if not (code := text_at(holder, name).upper()):
        return None
    detail = f"{code} {words(every(holder, 'StsRsnInf'))}".strip()
    if code in ("RJCT", "CANC"):
        return Line(Says.REJECTED, detail=detail, with_group=name != "TxSts" or bool(outer and outer.with_group))
    other = Says.ACCEPTED if code.startswith("AC") or code == "PART" else Says.PENDING
    says = {"ACTC": Says.READABLE, "ACSC": Says.SETTLED, "ACCC": Says.SETTLED}.get(code, other)
    # A group that is settled may still hold a transfer that is not.
    return Line(Says.ACCEPTED if says == Says.SETTLED and name != "TxSts" else says, detail=detail)
