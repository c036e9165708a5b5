"""Expires proposals. One counts as expired from its deadline on, even before `expire_overdue` has recorded that."""

from datetime import datetime

from approvals.core import exceptions
from approvals.proposals import queries
from approvals.proposals.models import Proposal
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
    while True:
        with ProposalTransaction() as tx:
            overdue = tx.take(queries.OVERDUE_AT, tx.now, order="expires_at", limit=_BATCH_SIZE)
            for proposal in overdue:
                tx.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE)
        if len(overdue) < _BATCH_SIZE:
            return
