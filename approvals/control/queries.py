"""The queue of authorized changes, which each worker reads twice a second."""

from approvals.proposals.models import CONSOLE, Proposal, Queue
from approvals.proposals.queries import NO_ALARM, not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from audit import sql

_AUTHORIZED = f"status = 'authorized' AND executor = '{CONSOLE}' AND {not_set_aside(Queue.APPLY)}"


def authorized_change_ids() -> list[str]:
    statement = f"SELECT id FROM proposals_proposal t WHERE {_AUTHORIZED} AND {NO_ALARM} ORDER BY changed_at"
    return [id for (id,) in sql.rows(statement)]


def lock_authorized_change(tx: ProposalTransaction, id: str) -> list[Proposal]:
    """Empty if another worker has it, or it has moved on."""
    return tx.take(f"{_AUTHORIZED} AND id = %s", id, order="id", limit=1)
