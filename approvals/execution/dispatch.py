"""Decides which calls to make, and commits that before any is made. Nothing here touches the network."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals.execution import authorization, jobs, outcomes
from approvals.execution.executors.base import Answer, Executor, Order, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import Dispatch
from approvals.execution.outcomes import ORDER_LIFETIME
from approvals.execution.recheck import FetchedFacts, Recheck, fetch_facts, queue_of
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.alarms import Tampered
from audit.proof import canonical, kinds
from audit.proof.statuses import Status

Step = Dispatch.Step

RETRY_FOR = timedelta(hours=1)


@dataclass(frozen=True)
class Call:
    order: Order
    turn: int
    sends: bool  # or only asks

    def make(self, executor: Executor) -> Answer:
        if not self.sends:
            return executor.look_up(self.order)
        if timezone.now() >= self.order.not_after:  # this process was suspended, and people may have settled it
            return Answer(Outcome.UNSENT, "The order's time ran out before it could be sent.")
        return executor.send(self.order)


def begin(name: str, executor: Executor, limit: int) -> tuple[list[Call], bool]:
    """First attempts at authorized proposals, and whether more may be waiting."""
    queue = queue_of(name)
    consulted = fetch_facts(*queue, limit=limit)
    with ProposalTransaction() as tx:
        if not (proposals := tx.take(*queue, order="due_at", limit=limit)):
            return [], False
        objections = authorization.authorize_dispatch(tx, proposals, consulted, endpoint=executor.endpoint)
        calls, begun = [], []
        for proposal in proposals:
            if proposal.id not in objections and _has_attachments(tx, executor, proposal):
                job = Dispatch(proposal_id=proposal.id, executor=name, endpoint=executor.endpoint, began_at=tx.now)
                if executor.deduplicates_for:
                    job.recognised_until = job.began_at + executor.deduplicates_for
                calls.append(_attempt(tx, executor, proposal, job))
                begun.append(job)
        authorization.add_dispatches(tx, begun)
        return calls, len(proposals) == limit and any(each.status != Status.AUTHORIZED for each in proposals)


def _attachments(tx: ProposalTransaction, executor: Executor, proposal: Proposal) -> dict[str, bytes]:
    attached = tx.contents.json(proposal.fingerprint, of=proposal.id)["attachments"] * executor.takes_attachments
    return {file["digest"]: tx.contents.raw(file["digest"], of=proposal.id) for file in attached}


def _has_attachments(tx: ProposalTransaction, executor: Executor, proposal: Proposal) -> bool:
    try:
        _attachments(tx, executor, proposal)
    except Tampered:
        return False
    return True


def begin_due(name: str, executor: Executor, limit: int) -> list[Call]:
    """Calls for the jobs that are due: retries, look-ups, and whatever a dead worker left."""
    to_retry = (
        "id IN (SELECT proposal_id FROM execution_dispatch WHERE executor = %s AND due_at <= %s AND step = 'retry')"
    )
    consulted = fetch_facts(to_retry, name, timezone.now(), limit=limit)
    with ProposalTransaction() as tx, jobs.lock_due(tx, name, limit) as due:
        calls = _send_again(tx, executor, [job for job in due if job.dispatch.step == Step.RETRY], consulted)
        for proposal, dispatch in due:
            if dispatch.due_at is None or dispatch.due_at > tx.now:
                continue
            if dispatch.step == Step.CALLING:
                outcomes.mark_indeterminate(tx, proposal, dispatch, "The worker stopped during the call.")
            _lease(dispatch, Step.ASK, tx.now + executor.lease)
            if not executor.can_look_up:
                dispatch.due_at = None  # for people to settle
            elif dispatch.endpoint == executor.endpoint:
                calls.append(
                    Call(
                        Order(proposal.id, proposal.fingerprint, dispatch.not_after),
                        dispatch.turn,
                        False,
                    )
                )
            else:
                news = "The executor now has another endpoint, which cannot know of this order."
                outcomes.mark_indeterminate(tx, proposal, dispatch, news)
        return calls


def _send_again(
    tx: ProposalTransaction, executor: Executor, due: Collection[Job], consulted: FetchedFacts
) -> list[Call]:
    if not due:
        return []
    objections = Recheck(tx, [job.proposal for job in due], consulted).objections
    calls = []
    for proposal, dispatch in due:
        now, objection = tx.now, objections.get(proposal.id)
        if proposal.status == Status.INDETERMINATE:
            # An earlier attempt may yet arrive, so this one has to be a repeat that the target will recognise.
            if not objection and _is_recognised(executor, dispatch, now):
                calls.append(_attempt(tx, executor, proposal, dispatch))
            else:
                dispatch.step = Step.ASK
        elif (objection and not objection.kind) or not _has_attachments(tx, executor, proposal):
            _lease(dispatch, Step.RETRY, now + executor.lease)
        elif cause := objection.cause if objection else _why_give_up(executor, dispatch, now):
            answer = Answer(Outcome.FAILED, f"Nothing was sent. {dispatch.news} {cause}")
            outcomes.settle(tx, proposal, dispatch, answer, actor=kinds.WORKER)
        else:
            calls.append(_attempt(tx, executor, proposal, dispatch))
    authorization.journal_on_commit([job.dispatch for job in due if job.dispatch.step == Step.CALLING])
    return calls


def _why_give_up(executor: Executor, dispatch: Dispatch, now: datetime) -> str:
    if dispatch.endpoint != executor.endpoint:
        return "The executor now has another endpoint."
    return "It was tried for an hour." if now > dispatch.began_at + RETRY_FOR else ""


def _is_recognised(executor: Executor, dispatch: Dispatch, now: datetime) -> bool:
    """It takes the declaration from when the order was first sent, and today's."""
    if dispatch.endpoint != executor.endpoint or not dispatch.recognised_until or not executor.deduplicates_for:
        return False
    return now + ORDER_LIFETIME <= min(dispatch.recognised_until, dispatch.began_at + executor.deduplicates_for)


def _attempt(tx: ProposalTransaction, executor: Executor, proposal: Proposal, dispatch: Dispatch) -> Call:
    now = tx.now
    _lease(dispatch, Step.CALLING, now + executor.lease)
    dispatch.attempts += 1
    dispatch.not_after = min(now + ORDER_LIFETIME, proposal.expires_at or now)
    details: dict[str, Any] = {
        "fingerprint": proposal.fingerprint,
        "executor": dispatch.executor,
        "endpoint": dispatch.endpoint,
        "attempt": dispatch.attempts,
        "not_after": canonical.timestamp(dispatch.not_after),
    }
    if proposal.status == Status.AUTHORIZED:
        tx.move(proposal, kinds.SENT, actor=kinds.WORKER, **details)
    else:
        tx.record(kinds.SENT_AGAIN, actor=kinds.WORKER, subject=proposal.id, **details)
    document = tx.contents.raw(proposal.fingerprint, of=proposal.id)
    order = Order(proposal.id, proposal.fingerprint, dispatch.not_after, document, _attachments(tx, executor, proposal))
    return Call(order, dispatch.turn, True)


def _lease(dispatch: Dispatch, step: str, until: datetime) -> None:
    dispatch.step, dispatch.due_at = step, until
    dispatch.turn += 1


def record_responses(answered: Collection[tuple[Call, Answer]]) -> None:
    with ProposalTransaction() as tx, jobs.lock({call.order.key for call, _ in answered}) as locked:
        by_key = {job.proposal.id: job for job in locked}
        for call, answer in answered:
            if job := by_key.get(call.order.key):
                outcomes.record_response(tx, *job, answer, sent=call.sends, late=call.turn != job.dispatch.turn)
