"""Goes on asking a provider about a payment that has succeeded, as its money can still come back."""

from datetime import timedelta

from approvals.core import text
from approvals.execution import contradictions, outcomes
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch
from approvals.identity import time_zone
from approvals.policy.durations import parse_duration
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.content import ERASED
from audit.proof import kinds
from audit.proof.canonical import JSON

RETURNED = "The bank returned the money afterwards."

_FIRST_DELAY = timedelta(hours=1)
_LONGEST_DELAY = timedelta(days=1)
# A service that is down on the last day is asked for this much longer.
_GRACE = timedelta(days=7)


def watch(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, request: JSON) -> None:
    """Schedules the next look-up of a proposal that has succeeded, if its signed request asks for one."""
    _schedule(tx, proposal, dispatch, _watch_for(request))


def record_answer(
    tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, answer: Answer, request: JSON
) -> None:
    """The status stays. As with SEPA, a payment that came back did go out, and its budget stays spent."""
    detail = "" if proposal.summary == ERASED else text.one_line(answer.detail, outcomes.MAX_DETAIL_LENGTH)
    if answer.outcome in (Outcome.RETURNED, Outcome.FAILED):
        stop(dispatch)
        _record_return(tx, proposal, dispatch, detail)
    elif answer.outcome in (Outcome.UNKNOWN, Outcome.UNSENT):
        _schedule(tx, proposal, dispatch, _watch_for(request) + _GRACE)
        if not dispatch.due_at:
            why = f"The service could not be asked whether the money came back. {detail}"
            contradictions.record(tx, proposal.id, "not watched", why)
    else:
        if answer.outcome in (Outcome.UNCLEAR, Outcome.PENDING):
            why = f"It is recorded as succeeded, and the service no longer says so. {detail}"
            contradictions.record(tx, proposal.id, "target", why)
        watch(tx, proposal, dispatch, request)


def stop(dispatch: Dispatch) -> None:
    dispatch.step, dispatch.due_at = Dispatch.Step.DONE, None


def _watch_for(request: JSON) -> timedelta:
    written = request.get("look_up", {}).get("watch_for")
    return parse_duration(written) if written else timedelta()


def _schedule(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, period: timedelta) -> None:
    end = proposal.changed_at + period
    if not period or tx.now >= end:
        stop(dispatch)
        return
    delay = min(max(tx.now - proposal.changed_at, _FIRST_DELAY), _LONGEST_DELAY)
    dispatch.step, dispatch.due_at = Dispatch.Step.WATCH, min(tx.now + delay, end)


def _record_return(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, detail: str) -> None:
    if proposal.amount:
        dispatch.returned, dispatch.returned_on = proposal.amount, time_zone.day_of(tx.now, time_zone.at(tx.version))
    tx.record(kinds.RETURNED, actor=kinds.WORKER, subject=proposal.id, reference=proposal.reference, detail=detail)
    tx.edit(proposal, cause=f"{RETURNED} {detail}".strip())
