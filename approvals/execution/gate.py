"""Gate mode: the agent claims an authorization once, acts by itself, and reports how it went."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from approvals.core import exceptions, validation
from approvals.execution import authorization, jobs, journal, outcomes, queries
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.models import Dispatch
from approvals.execution.recheck import fetch_facts
from approvals.policy import store
from approvals.proposals import access, set_aside
from approvals.proposals.models import GATE, Proposal, Queue
from approvals.proposals.transaction import ProposalTransaction
from audit import keys
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_NO_EXECUTOR = ""
_BATCH_SIZE = 500


class Claim(NamedTuple):
    proposal: Proposal
    document: JSON
    report_by: datetime


class Report(validation.StrictModel):
    status: Literal["succeeded", "failed", "indeterminate"]
    reference: str | None = Field(None, max_length=outcomes.MAX_DETAIL_LENGTH)
    detail: str | None = Field(None, max_length=outcomes.MAX_DETAIL_LENGTH)


def claim(id: str, *, actor: str, idempotency_key: str) -> Claim:
    key = keys.stable_id("claim", actor, idempotency_key)
    access.read_own(id, actor=actor)
    fetched_facts = fetch_facts(lambda: [p for p in queries.read_proposals([id]) if p.status == Status.AUTHORIZED])
    with ProposalTransaction() as tx:
        proposal = _lock(tx, id, actor)
        document = tx.contents.json(proposal.fingerprint, of=id)
        if earlier := Dispatch.objects.filter(pk=id).first():
            earlier.check_seal()
            if earlier.claim_key != key:
                raise exceptions.Conflict("already_claimed", "This was already claimed. Do not act on it.", subject=id)
            journal.write_on_commit([earlier])  # in case it was the journal that failed the first time
            return Claim(proposal, document, earlier.not_after)
        if proposal.status != Status.AUTHORIZED:
            detail = f"This proposal's status is {proposal.status}, not authorized. Do not act on it."
            raise exceptions.Conflict("not_authorized", detail, subject=id)

        failure = authorization.authorize_dispatch(tx, [proposal], fetched_facts).get(id)
        if not failure:
            return Claim(proposal, document, _record_claim(tx, proposal, key))
    # Outside the transaction, so that what the recheck changed is committed.
    code = "not_authorized" if failure.kind else "on_hold"
    raise exceptions.Conflict(code, f"{failure.cause} Do not act on it.", subject=id)


def _record_claim(tx: ProposalTransaction, proposal: Proposal, key: str) -> datetime:
    """Returns the time by which the agent has to report."""
    now = tx.now
    report_by = now + store.in_force(tx.version).settings[proposal.action].report_within
    dispatch = Dispatch(proposal_id=proposal.id, claim_key=key, step=Dispatch.Step.REPORT, began_at=now)
    dispatch.not_after = dispatch.due_at = report_by
    authorization.add_dispatches(tx, [dispatch])
    not_after = canonical.timestamp(report_by)
    tx.move(proposal, kinds.CLAIMED, actor=proposal.proposer, fingerprint=proposal.fingerprint, not_after=not_after)
    return report_by


def report(id: str, report: Report, *, actor: str) -> Proposal:
    with ProposalTransaction() as tx:
        _lock(tx, id, actor)
        with jobs.lock([id]) as found:
            if not found:
                raise exceptions.Conflict("not_claimed", "Claim this proposal before you act or report.", subject=id)
            [(proposal, dispatch)] = found
            if not proposal.is_final and report.status == "indeterminate":
                _record_unknowable(tx, proposal, dispatch, report)
            elif not proposal.is_final:
                answer = Answer(Outcome(report.status), report.detail or "", report.reference or "")
                outcomes.settle(tx, proposal, dispatch, answer, actor=actor)
            elif proposal.status != report.status:
                detail = f"This proposal is already settled as {proposal.status}."
                raise exceptions.Conflict("already_settled", detail, subject=id)
            return proposal


def _record_unknowable(tx: ProposalTransaction, proposal: Proposal, dispatch: Dispatch, report: Report) -> None:
    """No report is missing, so nobody is asked to look into it, unless it moves money."""
    if proposal.status == Status.EXECUTING:
        why = report.detail or "The agent cannot tell how it ended."
        outcomes.mark_indeterminate(tx, proposal, dispatch, why, report.reference or "", actor=proposal.proposer)
        dispatch.due_at = None


def mark_unreported() -> None:
    """A claim whose report is overdue becomes indeterminate."""
    set_aside.run_batch(
        Queue.FOLLOW_UP, lambda tx: queries.lock_with_due_dispatch(tx, _NO_EXECUTOR, _BATCH_SIZE), _mark_unreported
    )


def _mark_unreported(tx: ProposalTransaction, proposals: list[Proposal]) -> None:
    with jobs.still_due(tx, proposals) as due:
        for proposal, dispatch in due:
            outcomes.mark_indeterminate(tx, proposal, dispatch, "The agent claimed it and has reported no outcome.")
            dispatch.due_at = None


def _lock(tx: ProposalTransaction, id: str, actor: str) -> Proposal:
    proposal = access.lock_own(tx, id, actor=actor)
    if proposal.mode != GATE:
        detail = "This is not a gate-mode proposal: acting on it is not the agent's part."
        raise exceptions.Conflict("not_gate_mode", detail, subject=id)
    return proposal
