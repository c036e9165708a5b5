"""Turns an agent's tool call into a proposal, or has it take up the one that an identical call made."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from approvals.core import exceptions
from approvals.gateway import queries, tools
from approvals.gateway.models import AcceptedTool, Call
from approvals.identity import authority
from approvals.intake import submit
from approvals.policy import store
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

READ_LAPSES_AFTER = timedelta(minutes=1)
REPEAT_WITHIN = timedelta(minutes=10)
UNAWAITED_EXPIRES_AFTER = timedelta(hours=1)
_BATCH_SIZE = 500


class UnknownTool(exceptions.NotFound):
    def __init__(self) -> None:
        detail = "There is no such tool. One that is new or has changed waits for administrators to accept it."
        super().__init__("unknown_tool", detail)


@dataclass(frozen=True)
class Waiter:
    proposal: str
    until: datetime
    is_on_its_way: bool = False  # it has just been authorized with no person, so there is nothing to tell yet


class CallRequest:
    """It is checked when it is made, under no lock. Raises a RequestError."""

    def __init__(
        self, action: str, name: str, arguments: JSON, *, actor: str, version: authority.Version, until: datetime
    ) -> None:
        if not (tool := tools.accepted(version, action).get(name)) or tool.access == AcceptedTool.Access.HIDDEN:
            raise UnknownTool
        tools.check_arguments(tool, arguments)
        self.action, self.tool, self.until = action, tool, until
        self.executor = store.in_force(version).settings[action].executor or ""
        body = {"status": "proposal", "action": action, "parameters": {"tool": name, "arguments": arguments}}
        self.key = keys.stable_id("call", actor, canonical.digest(canonical.dumps(body)))[:32]
        self.submission = submit.SubmitRequest(
            body, actor=actor, idempotency_key=self.key, version=version, through_gateway=True
        )


def open_all(requests: Sequence[CallRequest]) -> list[Waiter | exceptions.RequestError]:
    """One transaction. Each caller counts as waiting until its deadline, or until it is passed to `leave_all`."""
    with ProposalTransaction() as tx:
        sql.lock(*(f"call {request.key}" for request in requests))
        offered = queries.offered_digests({request.executor for request in requests})
        usable = [request for request in requests if _is_callable(tx, request, offered.get(request.executor, {}))]
        calls = _find_or_propose(tx, usable)
        results: dict[CallRequest, Waiter | exceptions.RequestError] = {}
        joining, to_wake = [], set()
        for request in usable:
            if isinstance(call := calls[request.key], exceptions.RequestError):
                results[request] = call
                continue
            is_new, is_authorized = call._state.adding, call.proposal.status == Status.AUTHORIZED
            results[request] = Waiter(call.proposal_id, request.until, is_new and is_authorized)
            if is_new:
                call.waiting_until.append(request.until)
            else:
                joining.append((call.proposal_id, request.until))
            if is_authorized or not is_new:  # an open one may be approved before this commits
                to_wake.add(request.executor)
        if joining:
            queries.add_waiters(joining, tx.now)
        if to_wake:
            queries.notify(queries.WORKER_CHANNEL, to_wake)
        tx.wakes_worker = False  # the broker would take longer than the call
    return [results.get(request) or UnknownTool() for request in requests]


def leave_all(leaving: Sequence[tuple[Waiter, int]], now: datetime) -> None:
    """With each waiter, 1 if its response is to carry the outcome, -1 if that response then broke off, or else 0."""
    queries.remove_waiters([(waiter.proposal, waiter.until, delivered) for waiter, delivered in leaving], now)


def expire_unawaited(executor: str) -> None:
    with ProposalTransaction() as tx:
        since = tx.now - UNAWAITED_EXPIRES_AFTER
        for proposal in tx.take(queries.UNAWAITED_SINCE, executor, since, order="due_at", limit=_BATCH_SIZE):
            tx.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE, fields={"cause": "No caller waited for an hour."})


def _is_callable(tx: ProposalTransaction, request: CallRequest, offered_digests: dict[str, str]) -> bool:
    tool = tools.accepted(tx.version, request.action).get(request.tool.name)
    return bool(tool and tool.digest == request.tool.digest and tools.is_callable(tool, offered_digests))


def _find_or_propose(
    tx: ProposalTransaction, requests: Sequence[CallRequest]
) -> dict[str, Call | exceptions.RequestError]:
    by_key = {request.key: request for request in requests}
    latest = {call.key: call for call in queries.latest_calls(by_key)}
    found = access.read_all([call.proposal_id for call in latest.values()]) if latest else []
    proposals = {proposal.id: proposal for proposal in found if proposal}
    calls: dict[str, Call | exceptions.RequestError] = {}
    new: list[Call] = []
    for key, request in by_key.items():
        if last := latest.get(key):
            last.check_seal()
        if last and _can_be_taken_up(last, proposals[last.proposal_id], tx.now):
            calls[key], last.proposal = last, proposals[last.proposal_id]
        else:
            new.append(_next_call(request, last, proposals[last.proposal_id] if last else None, tx.now))
    if new:
        submitted = submit.submit_in(tx, [by_key[call.key].submission for call in new])
        for call, result in zip(new, submitted, strict=True):
            if isinstance(result, exceptions.RequestError):
                calls[call.key] = result
            else:
                calls[call.key], call.proposal = call, result.proposal
                tx.add(call)
    return calls


def _can_be_taken_up(call: Call, proposal: Proposal, now: datetime) -> bool:
    status = expiry.status_at(proposal, now)
    if status in (Status.EXPIRED, Status.WITHDRAWN) or proposal.revision > 1:
        return False
    if status == Status.AUTHORIZED:
        return now < max(call.last_waited_at, proposal.changed_at) + UNAWAITED_EXPIRES_AFTER
    if status == Status.INDETERMINATE:
        return not call.is_read_only
    if not proposal.is_final:
        return True
    has_lapsed = call.is_read_only and proposal.sent_at and now >= proposal.changed_at + READ_LAPSES_AFTER
    # A caller who was told that the outcome is unknown has yet to hear that it ran.
    is_news = status == Status.SUCCEEDED and call.delivered_at is not None and call.delivered_at < proposal.changed_at
    return (is_news or not call.deliveries) and not has_lapsed


def _next_call(request: CallRequest, last: Call | None, proposal: Proposal | None, now: datetime) -> Call:
    """Also names its submission. The id follows from the calls before it, so it is the same again after a restore."""
    is_payment = bool(request.submission.policy_input and request.submission.policy_input.payment)
    call = Call(
        key=request.key,
        number=last.number + 1 if last else 1,
        is_read_only=request.tool.is_read_only and not is_payment,
        waiting_until=[],
        waited_until=now,
    )
    if last and proposal and proposal.status == Status.SUCCEEDED:
        call.ran_as, call.ran_at = proposal.id, max(last.delivered_at or now, proposal.changed_at)
    elif last:  # so that having a repeat rejected does not clear the way for another
        call.ran_as, call.ran_at = last.ran_as, last.ran_at
    is_repeat = not call.is_read_only and call.ran_at is not None and now < call.ran_at + REPEAT_WITHIN
    call.proposal_id = keys.stable_id("call proposal", call.key, call.number)[:32]
    request.submission.identify(call.proposal_id, repeats=call.ran_as if is_repeat else "")
    return call
