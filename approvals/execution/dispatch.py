"""Decides which calls to make to an executor, and commits that before any is made. `pool` makes them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals.execution import authorization, jobs, journal, outcomes, queries, returns
from approvals.execution.executors.base import OUT_OF_TIME, Answer, Executor, Order, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import Dispatch
from approvals.execution.outcomes import ORDER_LIFETIME
from approvals.execution.recheck import FetchedFacts, Recheck, RecheckFailure, fetch_facts
from approvals.proposals import set_aside
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.transaction import ProposalTransaction
from audit.alarms import Tampered
from audit.content import Contents, Erased
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

Step = Dispatch.Step

RETRY_FOR = timedelta(hours=1)
_NO_REQUEST = "Nothing was sent. The executor is of type rest, and the policy gives this action no request."
_OTHER_ENDPOINT = "The executor now has another endpoint."
_NOT_REST = "Nothing was sent. A request was signed, and the executor is not of type rest."


@dataclass(frozen=True)
class Call:
    order: Order
    lease: int  # `Dispatch.turn` when it began: if that has changed by the time of the answer, the answer is late
    is_look_up: bool = False
    is_watch: bool = False  # a look-up of what has succeeded already

    def make(self, executor: Executor) -> Answer:
        if self.is_look_up:
            return executor.look_up(self.order)
        if timezone.now() >= self.order.not_after:  # this process was suspended, and people may have settled it
            return Answer(Outcome.UNSENT, OUT_OF_TIME)
        if executor.sends_requests != bool(self.order.request):
            return Answer(Outcome.REFUSED, _NO_REQUEST if executor.sends_requests else _NOT_REST)
        return executor.send(self.order)


def start_first_attempts(name: str, executor: Executor, limit: int) -> tuple[list[Call], bool]:
    """Moves authorized proposals to executing. Returns the calls to make, and whether more may be waiting."""
    fetched_facts = fetch_facts(lambda: queries.ready_to_send(name, limit, awaited=executor.is_gateway))

    def start(tx: ProposalTransaction, proposals: list[Proposal]) -> tuple[list[Call], bool]:
        failures = authorization.authorize_dispatch(tx, proposals, fetched_facts, endpoint=executor.endpoint)
        calls, dispatches = [], []
        for proposal in proposals:
            if proposal.id in failures or not _attachments_are_intact(tx, executor, proposal):
                continue
            dispatch = Dispatch(proposal_id=proposal.id, executor=name, endpoint=executor.endpoint, began_at=tx.now)
            if executor.deduplicates_for:
                dispatch.recognised_until = dispatch.began_at + executor.deduplicates_for
            calls.append(_start_attempt(tx, executor, proposal, dispatch))
            dispatches.append(dispatch)
        authorization.add_dispatches(tx, dispatches)
        made_progress = any(proposal.status != Status.AUTHORIZED for proposal in proposals)
        return calls, len(proposals) == limit and made_progress

    batches = set_aside.run_batch(
        Queue.SEND, lambda tx: queries.lock_ready_to_send(tx, name, limit, awaited=executor.is_gateway), start
    )
    return [call for calls, _ in batches for call in calls], any(more for _, more in batches)


def start_follow_ups(name: str, executor: Executor, limit: int) -> list[Call]:
    """The calls for the dispatches that are due: retries, look-ups, and whatever a dead worker left."""
    fetched_facts = fetch_facts(lambda: queries.due_for_retry(name, limit))

    def start(tx: ProposalTransaction, proposals: list[Proposal]) -> list[Call]:
        with jobs.still_due(tx, proposals) as due:
            calls = _start_retries(tx, executor, [job for job in due if job.dispatch.step == Step.RETRY], fetched_facts)
            for proposal, dispatch in due:
                is_still_due = dispatch.due_at is not None and dispatch.due_at <= tx.now
                start = _start_watch if dispatch.step == Step.WATCH else _start_look_up
                if is_still_due and (call := start(tx, executor, proposal, dispatch)):
                    calls.append(call)
            return calls

    batches = set_aside.run_batch(Queue.FOLLOW_UP, lambda tx: queries.lock_with_due_dispatch(tx, name, limit), start)
    return [call for calls in batches for call in calls]


def record_answers(answered: Collection[tuple[Call, Answer]]) -> None:
    with ProposalTransaction() as tx, jobs.lock({call.order.key for call, _ in answered}) as locked:
        by_key = {job.proposal.id: job for job in locked}
        for call, answer in answered:
            if job := by_key.get(call.order.key):
                _record_answer(tx, job, call, answer)


def _record_answer(tx: ProposalTransaction, job: Job, call: Call, answer: Answer) -> None:
    is_late, was_open = call.lease != job.dispatch.turn, not job.proposal.is_final
    if call.is_watch:
        if not is_late:
            returns.record_answer(tx, *job, answer, call.order.request)
        return
    outcomes.record_answer(tx, *job, answer, is_look_up=call.is_look_up, is_late=is_late)
    if was_open and job.proposal.status == Status.SUCCEEDED:
        returns.watch(tx, *job, call.order.request)


def _start_look_up(tx: ProposalTransaction, executor: Executor, proposal: Proposal, dispatch: Dispatch) -> Call | None:
    if dispatch.step == Step.CALLING:
        outcomes.mark_indeterminate(tx, proposal, dispatch, "The worker stopped during the call.")
    dispatch.take_lease(Step.ASK, until=tx.now + executor.lease)
    order = _look_up_order(tx, executor, proposal, dispatch)
    if order is None:
        return None
    if not executor.can_ask_about(order):
        if executor.sends_requests and not dispatch.received and _target_deduplicates(executor, dispatch, tx.now):
            # The one way left to ask: the target answers a repeated key with what it did the first time.
            dispatch.step, dispatch.due_at = Step.RETRY, tx.now + outcomes.retry_delay(dispatch)
        else:
            dispatch.due_at = None  # for people to settle
        return None
    if dispatch.endpoint != executor.endpoint:
        why = "The executor now has another endpoint, which cannot know of this order."
        outcomes.mark_indeterminate(tx, proposal, dispatch, why)
        return None
    return Call(order, dispatch.turn, is_look_up=True)


def _start_watch(tx: ProposalTransaction, executor: Executor, proposal: Proposal, dispatch: Dispatch) -> Call | None:
    dispatch.take_lease(Step.WATCH, until=tx.now + executor.lease)
    order = _look_up_order(tx, executor, proposal, dispatch)
    if order is None:
        return None
    if not order.request or not executor.can_ask_about(order):  # as when it has been erased
        returns.stop(dispatch)
    elif dispatch.endpoint != executor.endpoint:
        returns.record_answer(tx, proposal, dispatch, Answer(Outcome.UNSENT, _OTHER_ENDPOINT), order.request)
    else:
        return Call(order, dispatch.turn, is_look_up=True, is_watch=True)
    return None


def _look_up_order(tx: ProposalTransaction, executor: Executor, proposal: Proposal, dispatch: Dispatch) -> Order | None:
    """None if the signed document has been tampered with."""
    order = Order(proposal.id, proposal.fingerprint, dispatch.not_after, reference=proposal.reference)
    try:
        return with_signed_request(order, executor, proposal, tx.contents)
    except Tampered:
        return None


def with_signed_request(order: Order, executor: Executor, proposal: Proposal, contents: Contents) -> Order:
    """Completes a look-up's order. The document is read only for an executor that needs it."""
    if not executor.sends_requests:
        return order
    try:
        return replace(order, request=_request_of(proposal, contents))
    except Erased:
        return order


def _request_of(proposal: Proposal, contents: Contents) -> JSON:
    request: JSON = contents.json(proposal.fingerprint, of=proposal.id)["target"].get("request", {})
    return request


def _start_retries(
    tx: ProposalTransaction, executor: Executor, due: Collection[Job], fetched_facts: FetchedFacts
) -> list[Call]:
    if not due:
        return []
    failures = Recheck(tx, [job.proposal for job in due], fetched_facts).failures
    calls = []
    for proposal, dispatch in due:
        now, failure = tx.now, failures.get(proposal.id)
        if proposal.status == Status.INDETERMINATE:
            # An earlier attempt may yet arrive, so this one has to be a repeat that the target will recognise.
            if not failure and _target_deduplicates(executor, dispatch, now):
                calls.append(_start_attempt(tx, executor, proposal, dispatch))
            else:
                dispatch.step = Step.ASK
        elif (failure and not failure.kind) or not _attachments_are_intact(tx, executor, proposal):
            dispatch.take_lease(Step.RETRY, until=now + executor.lease)  # on hold, as during a freeze
        elif cause := _reason_to_give_up(executor, dispatch, failure, now):
            answer = Answer(Outcome.FAILED, f"Nothing was sent. {dispatch.news} {cause}")
            outcomes.settle(tx, proposal, dispatch, answer, actor=kinds.WORKER)
        else:
            calls.append(_start_attempt(tx, executor, proposal, dispatch))
    journal.write_on_commit([job.dispatch for job in due if job.dispatch.step == Step.CALLING])
    return calls


def _reason_to_give_up(executor: Executor, dispatch: Dispatch, failure: RecheckFailure | None, now: datetime) -> str:
    if failure:
        return failure.cause
    if executor.is_gateway:
        return "Its caller may have left since."
    if dispatch.endpoint != executor.endpoint:
        return _OTHER_ENDPOINT
    return "It was tried for an hour." if now > dispatch.began_at + RETRY_FOR else ""


def _target_deduplicates(executor: Executor, dispatch: Dispatch, now: datetime) -> bool:
    """Whether a repeat would arrive within `deduplicates_for`, both as it was set at the first attempt and as it is."""
    if dispatch.endpoint != executor.endpoint or not dispatch.recognised_until or not executor.deduplicates_for:
        return False
    return now + ORDER_LIFETIME <= min(dispatch.recognised_until, dispatch.began_at + executor.deduplicates_for)


def _start_attempt(tx: ProposalTransaction, executor: Executor, proposal: Proposal, dispatch: Dispatch) -> Call:
    now = tx.now
    dispatch.take_lease(Step.CALLING, until=now + executor.lease)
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
    attachments, request = _attachments(tx, executor, proposal), _request_of(proposal, tx.contents)
    order = Order(proposal.id, proposal.fingerprint, dispatch.not_after, document, attachments, request)
    return Call(order, dispatch.turn)


def _attachments(tx: ProposalTransaction, executor: Executor, proposal: Proposal) -> dict[str, bytes]:
    if not executor.takes_attachments:
        return {}
    attached = tx.contents.json(proposal.fingerprint, of=proposal.id)["attachments"]
    return {file["digest"]: tx.contents.raw(file["digest"], of=proposal.id) for file in attached}


def _attachments_are_intact(tx: ProposalTransaction, executor: Executor, proposal: Proposal) -> bool:
    try:
        _attachments(tx, executor, proposal)
    except Tampered:
        return False
    return True
