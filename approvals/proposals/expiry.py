"""The clock's part. A proposal is overdue from its expiry on, whether or not the sweep has come by."""

from datetime import datetime

from approvals.core import exceptions
from approvals.proposals.models import Proposal, status_in
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.statuses import UNSENT, Status

_BATCH = 500
IS_UNSENT = status_in(UNSENT)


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
            overdue = tx.take(f"{IS_UNSENT} AND expires_at <= %s", tx.now, order="expires_at", limit=_BATCH)
            for proposal in overdue:
                tx.move(proposal, kinds.EXPIRED, actor=kinds.CONSOLE)
        if len(overdue) < _BATCH:
            return
