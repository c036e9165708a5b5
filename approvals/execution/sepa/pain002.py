"""Reads a payment status report."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.execution.sepa import status_codes
from approvals.execution.sepa.elements import Element, Fields, children, reason_text, unreadable
from approvals.execution.sepa.report_lines import NO_ID, Line, LineKind

_NO_TRANSFER = re.compile(r"(?!pain\.001|pacs\.008)[a-z]{4}\.[0-9]{3}", re.IGNORECASE)


def read(report: Element) -> Iterator[Line]:
    """The most particular first: transfers, then their payment, then the file."""
    if not (groups := children(report, "OrgnlGrpInfAndSts")):
        raise unreadable("It does not say what it is about (OrgnlGrpInfAndSts).", report)
    header = Fields(groups[0])
    # Every status is optional, and the reason for a file's rejection may stand at any level.
    has_repeat = any(map(_says_repeat, report.iter("{*}StsRsnInf")))
    is_unrelated = _NO_TRANSFER.match(header.text("OrgnlMsgNmId"))
    for line in _levels(report, header):
        if is_unrelated:
            yield replace(line, kind=LineKind.UNRELATED)
        elif line.with_group and has_repeat:
            yield replace(line, kind=LineKind.REPEATED)
        else:
            yield line


def _levels(report: Element, header: Fields) -> Iterator[Line]:
    message_id, group = header.text("OrgnlMsgId"), _status(header, "GrpSts", None)
    # Before version 3, transfers stand by themselves.
    for part in map(Fields, children(report, "OrgnlPmtInfAndSts") or [report]):
        ids, payment = (message_id, part.text("OrgnlPmtInfId")), _status(part, "PmtInfSts", group)
        is_repeat_above = any(map(_says_repeat, [*header.all("StsRsnInf"), *part.all("StsRsnInf")]))
        for transfer in map(Fields, part.all("TxInfAndSts")):
            outer = payment or group
            if line := _status(transfer, "TxSts", outer) or outer:
                is_repeat = is_repeat_above or any(map(_says_repeat, transfer.all("StsRsnInf")))
                yield replace(
                    line,
                    kind=LineKind.REPEATED if is_repeat and line.kind == LineKind.REJECTED else line.kind,
                    end_to_end_id=transfer.text("OrgnlEndToEndId") or "NOTPROVIDED",
                    amounts=tuple(transfer.amounts("OrgnlTxRef/Amt/InstdAmt")),
                    reference=transfer.text("AcctSvcrRef") or transfer.text("ClrSysRef"),
                    sent_in=tuple(id.lower() for id in ids if id.upper() not in NO_ID),
                )
        if payment:
            yield replace(payment, file_ids=ids)
        if payment and group and group.kind == LineKind.REJECTED and not group.reasons:
            group = replace(group, reasons=payment.reasons)
    if group:
        yield replace(group, file_ids=(message_id,))


def _status(holder: Fields, name: str, outer: Line | None) -> Line | None:
    """`outer` is what was said of the group that this is in."""
    if not (code := holder.text(name).upper()):
        return None
    kind, is_transfer = status_codes.kind_of(code), name == "TxSts"
    if is_transfer and code in status_codes.SETTLED:  # a group that is settled may still hold a transfer that is not
        kind = LineKind.SETTLED
    in_rejected_group = bool(outer and outer.with_group)
    reasons = tuple(each.upper() for each in holder.texts("StsRsnInf/Rsn/Cd"))
    return Line(
        kind,
        code=code,
        reasons=reasons or (outer.reasons if outer and in_rejected_group else ()),
        detail=f"{status_codes.in_words(code)} {reason_text(holder.all('StsRsnInf'))}".strip(),
        with_group=kind == LineKind.REJECTED and (not is_transfer or in_rejected_group),
    )


def _says_repeat(reason: Element) -> bool:
    codes = [each.upper() for each in Fields(reason).texts("Rsn/Cd")]
    return status_codes.says_repeat(reason_text([reason]), codes)
