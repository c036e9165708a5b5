"""Raw SQL for permissions."""

from collections.abc import Collection

from approvals.proposals.models import CONSOLE, DRILL, Proposal, Queue, status_in
from approvals.proposals.queries import NO_ALARM, not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof.statuses import UNSENT
from audit.proof.targets import PERMISSION


def authorized_requests() -> list[Proposal]:
    queue = f"status = 'authorized' AND executor = '{CONSOLE}' AND action = '{PERMISSION}'"
    return sql.select(Proposal, f"WHERE {queue} AND {NO_ALARM} AND {not_set_aside(Queue.APPLY)} ORDER BY changed_at")


def lock_authorized_request(tx: ProposalTransaction, id: str) -> list[Proposal]:
    """Empty if another worker has it, or it has moved on."""
    return tx.take("status = 'authorized' AND id = %s", id, order="id", limit=1)


def rejected_with_key(keys: Collection[str], count: int) -> list[Proposal]:
    """Up to `count` for each duplicate key or summary. It has to match the index `proposal_rejected`."""
    return sql.select(
        Proposal,
        "WHERE id IN (SELECT id FROM unnest(%s::text[]) key, LATERAL (SELECT id FROM proposals_proposal"
        " WHERE coalesce(nullif(twin_key, ''), summary) = key AND status = 'rejected'"
        f" AND proposer <> '{DRILL}' LIMIT {count:d}) rejected)",
        list(keys),
    )


def lock_unsent_under(tx: ProposalTransaction, permission: str) -> list[Proposal]:
    return tx.take(f"permission <> '' AND permission = %s AND {status_in(UNSENT)}", permission, order="id", limit=None)
