"""An authorized payment holds its amount in the budgets of one day. This keeps that true until it is sent."""

from collections.abc import Collection

from approvals.identity import authority, time_zone
from approvals.policy.budgets import Funds
from approvals.proposals import queries
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit.proof import kinds
from audit.proof.statuses import Status

NO_LONGER_COVERED = "The budget no longer covers it."


def renew(tx: ProposalTransaction, about_to_be_sent: Collection[Proposal]) -> list[Proposal]:
    """Moves each reservation that was for an earlier day to today. Returns the payments for which there is no room."""
    zone = tx.totals.zone
    today = time_zone.day_of(tx.now, zone)
    outdated = [
        proposal
        for proposal in about_to_be_sent
        if proposal.amount and proposal.is_unsent and time_zone.day_of(proposal.paid_at(), zone) < today
    ]
    return _reserve_again(tx, tx.version, outdated)


def release_uncovered(tx: ProposalTransaction, version: authority.Version) -> None:
    """After `tx` has changed the budgets to this version: those approved last wait as unfunded, until the rest fits."""
    authorized = tx.take(queries.payments_in([Status.AUTHORIZED]), order="changed_at, id", limit=None)
    tx.contents.fetch(proposal.assessment for proposal in authorized)
    uncovered = _reserve_again(tx, version, authorized)
    for proposal in uncovered:
        tx.move(proposal, kinds.REOPENED, actor=kinds.CONSOLE, cause=NO_LONGER_COVERED)
    tx.flush()
    readable = [proposal for proposal in uncovered if proposal.assessment in tx.contents.found]
    authorize.advance(tx, approval_state.load(readable, tx.directory, tx.contents).values(), budgets_at=version)


def _reserve_again(tx: ProposalTransaction, version: authority.Version, payments: list[Proposal]) -> list[Proposal]:
    """In the order given. Returns those for which there is no room, which the caller has to send back."""
    funds, uncovered = Funds(version, tx.totals, tx.now), []
    funds.lock(payments)
    for payment in payments:
        tx.edit(payment, funded_at=None)
    for payment in payments:
        if funds.cover(payment):
            tx.edit(payment, funded_at=tx.now)
        else:
            uncovered.append(payment)
    return uncovered
