"""Records how a dispatch went. Only an answer of succeeded or failed settles it; any other leaves it open."""

from dataclasses import replace
from datetime import timedelta

from approvals.core import text
from approvals.execution import contradictions, corrections
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch
from approvals.gateway import results
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.statuses import Status

Step = Dispatch.Step

ORDER_LIFETIME = timedelta(minutes=5)
MAX_DETAIL_LENGTH = 300  # characters of a reference or a detail that are kept
_MAX_RETRY_DELAY_SECONDS = 600


def retry_delay(dispatch: Dispatch) -> timedelta:
    """One second before the first retry or look-up, and half as long again before each after it."""
    return timedelta(seconds=min(1.5 ** min(dispatch.turn - 1, 20), _MAX_RETRY_DELAY_SECONDS))


def record_answer(
    tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, answer: Answer, *, is_look_up: bool, is_late: bool
) -> None:
    """Settles the proposal, or schedules its next retry or look-up. A late answer counts only if it is final."""
    if answer.outcome == Outcome.REFUSED:
        # An attempt that may have arrived leaves the proposal indeterminate, and a later one takes a new lease.
        is_only_attempt = proposal.status == Status.EXECUTING and not is_late and not is_look_up
        answer = replace(answer, outcome=Outcome.FAILED if is_only_attempt else Outcome.UNKNOWN)
    elif answer.outcome == Outcome.RETURNED:  # to the agent, "succeeded" would mislead, and "failed" may be untrue
        answer = replace(answer, outcome=Outcome.UNCLEAR, detail=f"The service says that it came back. {answer.detail}")
    outcome = answer.outcome
    if answer.reply and not proposal.is_final and (outcome != Outcome.UNKNOWN or not is_late):
        answer = replace(answer, reference=results.store(tx, proposal, answer.reply))
    if outcome in (Outcome.SUCCEEDED, Outcome.FAILED):
        if not proposal.is_final:
            settle(tx, proposal, dispatch, answer, actor=kinds.WORKER)
        elif proposal.status != outcome:
            contradictions.record(tx, proposal.id, "target", f"The service now says that it {outcome}. {answer.detail}")
            if outcome == Outcome.SUCCEEDED:
                corrections.record_payments(tx, [(proposal, True)])
        return
    if is_late or proposal.is_final:
        return

    step = Step.ASK
    if outcome == Outcome.PENDING:
        dispatch.received = True
        news = f"The service has it, and is not done yet. {answer.detail}"
        record_progress(tx, proposal, dispatch, news, answer.reference)
    elif outcome == Outcome.NOT_RECEIVED:
        mark_indeterminate(tx, proposal, dispatch, "The service says that it has not received it.")
        if not dispatch.received:
            step = Step.RETRY  # `dispatch` then decides whether a repeat is safe
    elif outcome == Outcome.NO_NEWS:
        record_progress(
            tx,
            proposal,
            dispatch,
            f"The console asked what happened, and it is still not clear. {answer.detail}",
            answer.reference,
        )
    elif is_look_up and outcome != Outcome.UNCLEAR:
        record_progress(tx, proposal, dispatch, f"The console asked what happened, and got no answer. {answer.detail}")
    elif outcome == Outcome.UNSENT:
        record_progress(tx, proposal, dispatch, answer.detail)
        step = Step.RETRY
    else:
        dispatch.received |= outcome == Outcome.UNCLEAR and bool(answer.reference)
        mark_indeterminate(tx, proposal, dispatch, answer.detail, answer.reference)
    dispatch.step, dispatch.due_at = step, tx.now + retry_delay(dispatch)


def settle(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, answer: Answer, *, actor: str) -> None:
    """Makes the proposal succeeded or failed."""
    kind = kinds.SUCCEEDED if answer.outcome == Outcome.SUCCEEDED else kinds.FAILED
    detail = text.one_line(answer.detail, MAX_DETAIL_LENGTH)
    reference = text.one_line(answer.reference, MAX_DETAIL_LENGTH) or proposal.reference
    fields = {"cause": detail, "reference": reference, "self_reported": actor == proposal.proposer}
    tx.move(proposal, kind, actor=actor, fields=fields, detail=detail, reference=reference)
    dispatch.step, dispatch.due_at, dispatch.news = Step.DONE, None, ""


def mark_indeterminate(
    tx: ProposalTransaction,
    proposal: Proposal,
    dispatch: Dispatch,
    why: str,
    reference: str = "",
    *,
    actor: str = kinds.WORKER,
) -> None:
    if proposal.status == Status.EXECUTING:
        why, reference = text.one_line(why.strip(), MAX_DETAIL_LENGTH), text.one_line(reference, MAX_DETAIL_LENGTH)
        is_own_word = actor == proposal.proposer and not proposal.amount  # for money, its word settles nothing
        fields = {"cause": why, "reference": reference or proposal.reference, "self_reported": is_own_word}
        tx.move(proposal, kinds.INDETERMINATE, actor=actor, fields=fields, detail=why, reference=reference)
        dispatch.news = why
    else:
        record_progress(tx, proposal, dispatch, why, reference)


def record_progress(
    tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, news: str, reference: str = ""
) -> None:
    """Logs what is new, so that a day of identical answers is one entry."""
    news, reference = text.one_line(news.strip(), MAX_DETAIL_LENGTH), text.one_line(reference, MAX_DETAIL_LENGTH)
    if news != dispatch.news or (reference and not proposal.reference and not proposal.is_final):
        dispatch.news = news
        tx.record(kinds.NOTED, actor=kinds.WORKER, subject=proposal.id, detail=news, reference=reference)
        if not proposal.is_final:
            tx.edit(proposal, cause=news, reference=reference or proposal.reference)
