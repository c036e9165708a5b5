"""Reads a payment status report."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.execution.sepa.report_lines import (
    Element,
    Line,
    LineKind,
    amounts,
    find_all,
    reason_text,
    text_at,
    unreadable,
)

_NO_TRANSFER = re.compile(r"(?!pain\.001|pacs\.008)[a-z]{4}\.[0-9]{3}", re.IGNORECASE)
_REPEAT = re.compile(
    r"\b(AM05|DU0[1-5]|DUPL|RF01)\b|dupli[ck]|doppel|doublon|dubbel|not unique"
    r"|already (?:exist|been|process|receiv|submit|sent|used|paid)",
    re.IGNORECASE,
)
_NO_ID = ("", "NOTPROVIDED", "NONREF", "UNKNOWN")


def read(report: Element) -> Iterator[Line]:
    """The most particular first, so that a rejected transfer is settled before its accepted group is applied."""
    if not (groups := find_all(report, "OrgnlGrpInfAndSts")):
        raise unreadable("It does not say what it is about (OrgnlGrpInfAndSts).", report)
    # Every status is optional, and the reason for a file's rejection may stand at any level.
    has_repeat = bool(_REPEAT.search(reason_text(report.iter("{*}StsRsnInf"))))
    is_unrelated = _NO_TRANSFER.match(text_at(groups[0], "OrgnlMsgNmId"))
    for line in _levels(report, groups[0]):
        if is_unrelated:
            yield replace(line, kind=LineKind.UNRELATED)
        elif line.with_group and has_repeat:
            yield replace(line, kind=LineKind.REPEATED)
        else:
            yield line


def _levels(report: Element, header: Element) -> Iterator[Line]:
    message_id, group = text_at(header, "OrgnlMsgId"), _status(header, "GrpSts", None)
    for part in find_all(report, "OrgnlPmtInfAndSts") or [report]:  # before version 3, transfers stand by themselves
        ids, payment = (message_id, text_at(part, "OrgnlPmtInfId")), _status(part, "PmtInfSts", group)
        above = reason_text([*find_all(header, "StsRsnInf"), *find_all(part, "StsRsnInf")])
        for transfer in find_all(part, "TxInfAndSts"):
            if line := _status(transfer, "TxSts", payment or group) or payment or group:
                is_repeat = line.kind == LineKind.REJECTED and _REPEAT.search(f"{above} {line.detail}")
                yield replace(
                    line,
                    kind=LineKind.REPEATED if is_repeat else line.kind,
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
    detail = f"{code} {reason_text(find_all(holder, 'StsRsnInf'))}".strip()
    if code in ("RJCT", "CANC"):
        return Line(LineKind.REJECTED, detail=detail, with_group=name != "TxSts" or bool(outer and outer.with_group))
    if code == "ACTC":
        return Line(LineKind.READABLE, detail=detail)
    if code in ("ACSC", "ACCC") and name == "TxSts":  # a group that is settled may still hold a transfer that is not
        return Line(LineKind.SETTLED, detail=detail)
    is_accepted = code.startswith("AC") or code == "PART"
    return Line(LineKind.ACCEPTED if is_accepted else LineKind.PENDING, detail=detail)
