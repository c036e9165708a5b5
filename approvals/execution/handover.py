"""The one gate between authorized and executing, whoever then acts: a worker, the agent, or a bank given a file."""

from collections.abc import Collection

from django.db import transaction

from approvals.execution import journal, lost_payments, outcomes
from approvals.execution.models import Dispatch, Doubt
from approvals.execution.recheck import Consulted, Objection, Recheck
from approvals.operations import room
from approvals.proposals.change import Change
from approvals.proposals.models import GATE, Proposal
from audit import sql
from audit.proof import kinds

SENT_BEFORE = "It was let out before the database was restored, so it is not let out again."


def clear(
    change: Change, proposals: Collection[Proposal], consulted: Consulted, *, endpoint: str = ""
) -> dict[str, Objection]:
    """Checks authority again and acts on what it finds. Those with no objection may go out."""
    recheck = Recheck(change, proposals, consulted)
    recheck.uphold()
    objections = recheck.objections
    cleared = {proposal.id: proposal for proposal in proposals if proposal.id not in objections}
    for doubt in sql.select(Doubt, "WHERE proposal = ANY(%s) AND was_sent", list(cleared)):
        adopt(change, cleared[doubt.proposal], endpoint)
        objections[doubt.proposal] = Objection(SENT_BEFORE, kinds.INDETERMINATE)
    return objections


def commit(change: Change, dispatches: Collection[Dispatch]) -> None:
    for dispatch in dispatches:
        change.add(dispatch)
    journal_on_commit(dispatches)


def journal_on_commit(dispatches: Collection[Dispatch]) -> None:
    if dispatches:
        room.require()  # before the commit, or each would count as sent and never go out
    # Should this fail, the error reaches the caller, and nothing goes out.
    transaction.on_commit(lambda: journal.write(dispatches))


def adopt(change: Change, proposal: Proposal, endpoint: str) -> None:
    """Takes an authorized proposal as sent, with its outcome unknown, and never sends it."""
    now = change.now
    dispatch = Dispatch(
        proposal_id=proposal.id,
        executor=proposal.executor,
        endpoint=endpoint,
        step=Dispatch.Step.REPORT if proposal.mode == GATE else Dispatch.Step.ASK,
        due_at=now if endpoint else None,
        began_at=now,
        not_after=now + outcomes.ORDER_LIFETIME,
    )
    change.add(dispatch)
    lost_payments.hand_over(change, proposal)
    change.move(proposal, kinds.ADOPTED, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    outcomes.lose_track(change, proposal, dispatch, SENT_BEFORE)
