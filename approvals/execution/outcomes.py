"""What an answer means. Only the target's word about this order settles it; everything else leaves it open."""

from datetime import timedelta

from approvals import text
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from audit.proof import kinds
from audit.proof.statuses import Status

Step = Dispatch.Step

ORDER_LIFETIME = timedelta(minutes=5)
MAX_WORDS = 300  # characters of a reference or a detail that are kept
_LONGEST_PAUSE = 600


def pause(dispatch: Dispatch) -> timedelta:
    """One second before the first retry or look-up, and half as long again before each after it."""
    return timedelta(seconds=min(1.5 ** min(dispatch.turn - 1, 20), _LONGEST_PAUSE))


def hear(change: Change, proposal: Proposal, dispatch: Dispatch, answer: Answer, *, sent: bool, late: bool) -> None:
    """Takes in the answer to an order (`sent`) or to a look-up. A `late` one has outlived its lease."""
    outcome = answer.outcome
    if outcome in (Outcome.SUCCEEDED, Outcome.FAILED):
        if not proposal.is_final:
            settle(change, proposal, dispatch, answer, actor=kinds.WORKER)
        elif proposal.status != outcome:
            contradict(change, proposal, f"The target now says that it {outcome}. {answer.detail}")
        return
    if late or proposal.is_final:
        return

    step = Step.ASK
    if outcome == Outcome.PENDING:
        dispatch.received = True
        note(
            change,
            proposal,
            dispatch,
            f"The target has it, and is not done yet. {answer.detail}",
            answer.reference,
        )
    elif outcome == Outcome.NOT_RECEIVED:
        lose_track(change, proposal, dispatch, "The target says that it has not received it.")
        if not dispatch.received:
            step = Step.RETRY  # if it is safe, which is decided then
    elif sent and outcome == Outcome.UNSENT:
        note(change, proposal, dispatch, answer.detail)
        step = Step.RETRY
    elif sent:
        lose_track(change, proposal, dispatch, answer.detail)
    else:
        note(change, proposal, dispatch, f"A look-up got no answer. {answer.detail}")
    dispatch.step, dispatch.due_at = step, change.now + pause(dispatch)


def settle(change: Change, proposal: Proposal, dispatch: Dispatch, answer: Answer, *, actor: str) -> None:
    kind = kinds.SUCCEEDED if answer.outcome == Outcome.SUCCEEDED else kinds.FAILED
    detail = text.line(answer.detail, MAX_WORDS)
    reference = text.line(answer.reference, MAX_WORDS) or proposal.reference
    fields = {"cause": detail, "reference": reference, "self_reported": actor == proposal.proposer}
    change.move(proposal, kind, actor=actor, fields=fields, detail=detail, reference=reference)
    dispatch.step, dispatch.due_at, dispatch.news = Step.DONE, None, ""


def contradict(change: Change, proposal: Proposal, detail: str) -> None:
    """A final status stays. What speaks against it goes on the record, and before people."""
    change.record(
        kinds.CONTRADICTED, actor=kinds.WORKER, subject=proposal.id, detail=text.line(detail.strip(), MAX_WORDS)
    )


def lose_track(change: Change, proposal: Proposal, dispatch: Dispatch, why: str) -> None:
    if proposal.status == Status.EXECUTING:
        change.move(proposal, kinds.INDETERMINATE, actor=kinds.WORKER, fields={"cause": why}, detail=why, reference="")
        dispatch.news = why
    else:
        note(change, proposal, dispatch, why)


def note(change: Change, proposal: Proposal, dispatch: Dispatch, news: str, reference: str = "") -> None:
    """Logs what is new, so that a day of identical answers is one entry."""
    news, reference = text.line(news.strip(), MAX_WORDS), text.line(reference, MAX_WORDS)
    if news != dispatch.news:
        dispatch.news = news
        change.record(kinds.NOTED, actor=kinds.WORKER, subject=proposal.id, detail=news, reference=reference)
        if not proposal.is_final:
            change.edit(proposal, cause=news, reference=reference or proposal.reference)
