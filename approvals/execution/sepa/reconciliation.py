"""What one line of a bank's report means for one transfer that it matches."""

from collections.abc import Iterable
from typing import NamedTuple

from approvals.core import text
from approvals.execution import corrections, outcomes
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankLine
from approvals.execution.sepa.report_lines import Line, LineKind
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds

Result = BankLine.Result

BOOKINGS = (LineKind.DEBITED, LineKind.CREDITED, LineKind.REVERSED)
RESULTS_BY_IMPORTANCE = (Result.ATTENTION, Result.UNMATCHED, Result.SETTLED, Result.NOTED, Result.KNOWN)
_OUTCOMES = {
    LineKind.DEBITED: Outcome.SUCCEEDED,
    LineKind.SETTLED: Outcome.SUCCEEDED,
    LineKind.REJECTED: Outcome.FAILED,
}


class LineResult(NamedTuple):
    result: str
    why: str


def most_important(results: Iterable[LineResult]) -> LineResult:
    nothing = LineResult(Result.NOTED, "Its transfers are named one by one.")
    return min(results, key=lambda each: RESULTS_BY_IMPORTANCE.index(each.result), default=nothing)


def apply_line(tx: ProposalTransaction, job: Job, line: Line, *, actor: str) -> LineResult:
    proposal, dispatch = job
    detail = f"The bank says: {line.kind}. {line.detail}".strip()
    if line.kind == LineKind.CREDITED:
        if not proposal.is_final:  # what comes back has gone out
            outcomes.settle(tx, *job, Answer(Outcome.SUCCEEDED, "", line.reference), actor=actor)
        words = {"reference": text.one_line(line.reference, 80), "detail": text.one_line(line.detail, 200)}
        tx.record(kinds.RETURNED, actor=actor, subject=proposal.id, **words)
        tx.edit(proposal, cause=f"The bank returned the money afterwards. {words['detail']}".strip())
        return LineResult(Result.ATTENTION, "The money came back.")

    if line.kind == LineKind.REVERSED:
        if proposal.is_final:
            outcomes.record_contradiction(tx, proposal, f"The bank reversed a booking of it ({line.reference}).")
        else:
            outcomes.mark_indeterminate(tx, *job, "The bank reversed a booking of it.")
        return LineResult(Result.ATTENTION, "A booking of it was reversed, so ask the bank whether it is paid.")

    outcome = _OUTCOMES.get(line.kind)
    if proposal.is_final and outcome and outcome != proposal.status:
        outcomes.record_contradiction(tx, proposal, detail)
        if outcome == Outcome.SUCCEEDED:
            corrections.record_payment(tx, [proposal], is_paid=True)
        return LineResult(Result.ATTENTION, f"This contradicts the record, by which it has {proposal.status}.")
    if proposal.is_final:
        return LineResult(Result.KNOWN, f"It has {proposal.status} already.")
    if outcome:
        outcomes.settle(tx, *job, Answer(outcome, detail, line.reference), actor=actor)
        return LineResult(Result.SETTLED, f"It has {outcome}.")
    if line.kind == LineKind.REPEATED:
        outcomes.mark_indeterminate(tx, *job, "The bank rejected what may be a second copy of the file.")
        return LineResult(Result.ATTENTION, "This may be about a second copy, so it does not say how the first went.")
    dispatch.received |= line.kind == LineKind.ACCEPTED
    outcomes.record_progress(tx, *job, f"Not yet paid. {detail}")
    return LineResult(Result.NOTED, "That is not yet paid.")
