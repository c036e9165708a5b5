"""Expires proposals. One counts as expired from its deadline on, even before `expire_overdue` has recorded that."""

from datetime import datetime

from approvals.core import exceptions
from approvals.proposals import queries, set_aside
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.statuses import UNSENT, Status

_BATCH_SIZE = 500


def is_overdue(proposal: Proposal, now: datetime) -> bool:
    return proposal.expires_at is not None and proposal.expires_at <= now


def status_at(proposal: Proposal, now: datetime) -> str:
    return Status.EXPIRED if proposal.is_unsent and is_overdue(proposal, now) else proposal.status


def require_unsent(proposal: Proposal, now: datetime, *, to_be: str) -> None:
    if (status := status_at(proposal, now)) not in UNSENT:
        detail = f"This proposal's status is {status}, so it can no longer be {to_be}."
        raise exceptions.Conflict("too_late", detail, subject=proposal.id)


def expire_overdue() -> None:
    while sum(set_aside.run_batch(Queue.EXPIRE, _lock_overdue, _expire)) == _BATCH_SIZE:
        pass


def _lock_overdue(tx: ProposalTransaction) -> list[Proposal]:
    condition = f"{queries.OVERDUE_AT} AND {queries.not_set_aside(Queue.EXPIRE)}"
    return tx.take(condition, tx.now, order="expires_at", limit=_BATCH_SIZE)


def _expire(tx: ProposalTransaction, overdue: list[Proposal]) -> int:
    for proposal in overdue:
        tx.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE)
    return len(overdue)
