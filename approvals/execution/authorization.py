"""The check between authorized and executing, whoever then acts: a worker, the agent, or a bank given a file."""

from collections.abc import Collection

from approvals.execution import journal, lost_payments, outcomes, queries
from approvals.execution.models import Dispatch
from approvals.execution.recheck import FetchedFacts, Recheck, RecheckFailure
from approvals.proposals.models import GATE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds

SENT_BEFORE = "It was sent before the database was restored, so it is not sent again."


def authorize_dispatch(
    tx: ProposalTransaction, proposals: Collection[Proposal], fetched_facts: FetchedFacts, *, endpoint: str = ""
) -> dict[str, RecheckFailure]:
    """Returns, by id, why any of these may not go out, having moved them on accordingly. The others may."""
    recheck = Recheck(tx, proposals, fetched_facts)
    recheck.apply_failures()
    failures = recheck.failures
    passed = {proposal.id: proposal for proposal in proposals if proposal.id not in failures}
    for id in queries.sent_before_restore(passed):
        mark_sent_before_restore(tx, passed[id], endpoint)
        failures[id] = RecheckFailure(SENT_BEFORE, kinds.INDETERMINATE)
    return failures


def add_dispatches(tx: ProposalTransaction, dispatches: Collection[Dispatch]) -> None:
    for dispatch in dispatches:
        tx.add(dispatch)
    journal.write_on_commit(dispatches)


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
    lost_payments.stop_counting(tx, proposal)
    tx.move(proposal, kinds.SENT_BEFORE_RESTORE, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    outcomes.mark_indeterminate(tx, proposal, dispatch, SENT_BEFORE)
