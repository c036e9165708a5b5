"""What came of each line of a report, in words for its page."""

from typing import NamedTuple

from approvals.core import text
from approvals.execution.models import BankLine, BankStatus, Booking
from approvals.execution.sepa.allocation import Allocation
from approvals.execution.sepa.matching import Match, euros
from approvals.execution.sepa.reconciliation import Effect, Reconciliation

Result = BankLine.Result

BY_IMPORTANCE = (Result.ATTENTION, Result.UNMATCHED, Result.SETTLED, Result.NOTED, Result.KNOWN)


class LineResult(NamedTuple):
    result: str
    why: str


KNOWN = LineResult(Result.KNOWN, "An earlier report said the same.")
_NO_SUM = LineResult(Result.UNMATCHED, "It is no booking of this file's sum, with or without what was rejected.")


def of(match: Match, stored: Booking | BankStatus, file: Reconciliation, allocation: Allocation) -> LineResult:
    if match.fit == Booking.Fit.OTHER_AMOUNT:
        return other_amount(match)
    if match.fit == Booking.Fit.INCONSISTENT:
        return LineResult(Result.ATTENTION, "The details disagree with their entry's amount or direction.")
    if not match.is_whole_file:
        return _of_transfer(match.about, file)
    if isinstance(stored, Booking):
        if stored.id not in allocation.covered:
            return _NO_SUM
        transfers = set(allocation.covered[stored.id])
    elif why := file.new_contradictions.get(match.about):
        return LineResult(Result.ATTENTION, why)
    else:
        transfers = set(allocation.transfers_in(match.about)) - set(stored.except_for)
    results = {_of_transfer(id, file) for id in transfers} or {LineResult(Result.NOTED, "It names each transfer.")}
    return min(results, key=lambda each: (BY_IMPORTANCE.index(each.result), each.why))


def other_amount(match: Match) -> LineResult:
    return LineResult(Result.UNMATCHED, f"The amount differs from the {euros(match.cents)[0]} EUR that was sent.")


def update_earlier(allocation: Allocation) -> None:
    """A booking for a whole file may add up only now that its rejections are known."""
    for id in allocation.files:
        rows = BankLine.objects.filter(about=id, key__in=list(allocation.covered), result=Result.UNMATCHED)
        rows.update(result=Result.SETTLED, why="It adds up with the rejections that a later report brought.")


def row(report: str, number: int, match: Match, result: LineResult, *, key: str = "") -> BankLine:
    line = match.line
    reference = line.reference or (line.entry.reference if line.entry else "")
    return BankLine(
        report_id=report,
        number=number,
        key=key,
        about=match.about,
        says=line.kind,
        names=text.one_line(line.end_to_end_id or next(filter(None, line.file_ids), reference), 80),
        amount=" / ".join(f"{amount:f} {currency}" for amount, currency in line.amounts[:3]),
        detail=line.detail and text.one_line(line.detail, 300),
        result=result.result,
        why=result.why,
    )


def _of_transfer(id: str, file: Reconciliation) -> LineResult:
    proposal, effect = file.jobs[id].proposal, file.effects.get(id)
    if why := file.new_contradictions.get(id):
        return LineResult(Result.ATTENTION, why)
    if effect == Effect.RETURNED:
        return LineResult(Result.ATTENTION, "The money came back.")
    if effect == Effect.IN_DOUBT:
        return LineResult(Result.ATTENTION, f"Its outcome is unknown. {proposal.cause}")
    if effect == Effect.SETTLED:
        return LineResult(Result.SETTLED, f"It has {proposal.status}.")
    if proposal.is_final:
        return LineResult(Result.KNOWN, f"It has {proposal.status} already.")
    return LineResult(Result.NOTED, "That is not yet paid.")
