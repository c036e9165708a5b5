"""The one gate between authorized and executing, whoever then acts: a worker, the agent, or a bank given a file."""

from collections.abc import Collection

from django.db import transaction

from approvals.core import disk_space
from approvals.execution import journal, lost_payments, outcomes
from approvals.execution.models import Dispatch, Doubt
from approvals.execution.recheck import FetchedFacts, Recheck, RecheckFailure
from approvals.proposals.models import GATE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof import kinds

SENT_BEFORE = "It was let out before the database was restored, so it is not let out again."


def authorize_dispatch(
    tx: ProposalTransaction, proposals: Collection[Proposal], consulted: FetchedFacts, *, endpoint: str = ""
) -> dict[str, RecheckFailure]:
    """Checks authority again and acts on what it finds. Those with no objection may go out."""
    recheck = Recheck(tx, proposals, consulted)
    recheck.apply_failures()
    objections = recheck.objections
    cleared = {proposal.id: proposal for proposal in proposals if proposal.id not in objections}
    for doubt in sql.select(Doubt, "WHERE proposal = ANY(%s) AND was_sent", list(cleared)):
        mark_sent_before_restore(tx, cleared[doubt.proposal], endpoint)
        objections[doubt.proposal] = RecheckFailure(SENT_BEFORE, kinds.INDETERMINATE)
    return objections


def add_dispatches(tx: ProposalTransaction, dispatches: Collection[Dispatch]) -> None:
    for dispatch in dispatches:
        tx.add(dispatch)
    journal_on_commit(dispatches)


def journal_on_commit(dispatches: Collection[Dispatch]) -> None:
    if dispatches:
        disk_space.require_space()  # before the commit, or each would count as sent and never go out
    # Should this fail, the error reaches the caller, and nothing goes out.
    transaction.on_commit(lambda: journal.write(dispatches))


def mark_sent_before_restore(tx: ProposalTransaction, proposal: Proposal, endpoint: str) -> None:
    """Takes an authorized proposal as sent, with its outcome unknown, and never sends it."""
    now = tx.now
    dispatch = Dispatch(
        proposal_id=proposal.id,
        executor=proposal.executor,
        endpoint=endpoint,
        step=Dispatch.Step.REPORT if proposal.mode == GATE else Dispatch.Step.ASK,
        due_at=now if endpoint else None,
        began_at=now,
        not_after=now + outcomes.ORDER_LIFETIME,
    )
    tx.add(dispatch)
    lost_payments.hand_over(tx, proposal)
    tx.move(proposal, kinds.SENT_BEFORE_RESTORE, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    outcomes.mark_indeterminate(tx, proposal, dispatch, SENT_BEFORE)
