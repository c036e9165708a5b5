"""What one line of a bank's report means for one transfer that it matches."""

from collections.abc import Iterable
from typing import NamedTuple

from approvals import text
from approvals.execution import outcomes
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankLine
from approvals.execution.sepa.lines import Line, Says
from approvals.proposals.change import Change
from audit.proof import kinds

Result = BankLine.Result

BOOKINGS = (Says.DEBITED, Says.CREDITED, Says.REVERSED)
MOST_TELLING_FIRST = (Result.ATTENTION, Result.UNMATCHED, Result.SETTLED, Result.NOTED, Result.KNOWN)
_OUTCOMES = {Says.DEBITED: Outcome.SUCCEEDED, Says.SETTLED: Outcome.SUCCEEDED, Says.REJECTED: Outcome.FAILED}


class Heard(NamedTuple):
    result: str
    why: str


def most_telling(heard: Iterable[Heard]) -> Heard:
    nothing = Heard(Result.NOTED, "Its transfers are named one by one.")
    return min(heard, key=lambda each: MOST_TELLING_FIRST.index(each.result), default=nothing)


def hear(change: Change, job: Job, line: Line, *, actor: str) -> Heard:
    proposal, dispatch = job
    detail = f"The bank says: {line.says}. {line.detail}".strip()
    if line.says == Says.CREDITED:
        if not proposal.is_final:  # what comes back has gone out
            outcomes.settle(change, *job, Answer(Outcome.SUCCEEDED, "", line.reference), actor=actor)
        words = {"reference": text.line(line.reference, 80), "detail": text.line(line.detail, 200)}
        change.record(kinds.RETURNED, actor=actor, subject=proposal.id, **words)
        change.edit(proposal, cause=f"The bank returned the money afterwards. {words['detail']}".strip())
        return Heard(Result.ATTENTION, "The money came back.")

    if line.says == Says.REVERSED:
        if proposal.is_final:
            outcomes.contradict(change, proposal, f"The bank reversed a booking of it ({line.reference}).")
        else:
            outcomes.lose_track(change, *job, "The bank reversed a booking of it.")
        return Heard(Result.ATTENTION, "A booking of it was reversed, so ask the bank whether it is paid.")

    outcome = _OUTCOMES.get(line.says)
    if proposal.is_final and outcome and outcome != proposal.status:
        outcomes.contradict(change, proposal, detail)
        return Heard(Result.ATTENTION, f"This contradicts the record, by which it has {proposal.status}.")
    if proposal.is_final:
        return Heard(Result.KNOWN, f"It has {proposal.status} already.")
    if outcome:
        outcomes.settle(change, *job, Answer(outcome, detail, line.reference), actor=actor)
        return Heard(Result.SETTLED, f"It has {outcome}.")
    if line.says == Says.REPEATED:
        outcomes.lose_track(change, *job, "The bank rejected what may be a second copy of the file.")
        return Heard(Result.ATTENTION, "This may be about a second copy, so it does not say how the first went.")
    dispatch.received |= line.says == Says.ACCEPTED
    outcomes.note(change, *job, f"Not yet paid. {detail}")
    return Heard(Result.NOTED, "That is not yet paid.")
