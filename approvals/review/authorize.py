"""The one place where a proposal becomes authorized: people or their permission approve, and a budget covers it."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q
from django.utils import timezone

from approvals.identity import authority, directory
from approvals.permissions import coverage
from approvals.persona import profiles
from approvals.policy.budgets import Funds
from approvals.proposals import expiry, set_aside
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.totals import Totals
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, queries
from approvals.review.approval_state import ApprovalState, Choice
from audit.proof import kinds
from audit.proof.statuses import Status

SIGNATURE_LAPSED = "A signature no longer counts, because its passkey or role was revoked."

_FUNDING_BATCH_SIZE = 500


def advance(
    tx: ProposalTransaction, states: Collection[ApprovalState], *, budgets_at: authority.Version | None = None
) -> None:
    """Takes each proposal as far as its signatures and the budgets allow. Give a version if `tx` has changed those."""
    approved = []
    # One that is still in review has been given its permission in this very transaction.
    lapsed = coverage.lapsed(tx, [state for state in states if state.proposal.status != Status.PROPOSAL])
    for state in states:
        if state.proposal.is_drill and state.approvals:
            tx.move(state.proposal, kinds.DENIED, actor=kinds.CONSOLE, cause="It was a drill.")
        elif state.proposal.permission and state.proposal.id not in lapsed:
            approved.append(state)
        elif roles := state.next_roles:
            if state.proposal.status != Status.PROPOSAL:
                cause = lapsed.get(state.proposal.id, SIGNATURE_LAPSED)
                tx.move(state.proposal, kinds.REOPENED, actor=kinds.CONSOLE, cause=cause)
            tx.edit(state.proposal, wanted=[] if state.is_unsigned_offer else roles, barred=sorted(state.excluded))
        else:
            approved.append(state)

    funds = Funds(budgets_at or tx.version, tx.totals, tx.now)
    funds.lock([state.proposal for state in approved])
    for state in approved:
        proposal = state.proposal
        fields: dict[str, Any]
        if funds.cover(proposal):
            kind, fields = kinds.AUTHORIZED, {"funded_at": funds.now}
        elif proposal.status == Status.PROPOSAL:
            kind, fields = kinds.UNFUNDED, {}
        else:
            continue
        if state.requirement.quorums:
            fields["barred"] = sorted(state.excluded)  # kept, to say later why a signature did not count
        tx.move(
            proposal,
            kind,
            actor=kinds.CONSOLE if state.requirement.quorums else kinds.POLICY,
            fields=fields,
            fingerprint=proposal.fingerprint,
            assessment=proposal.assessment,
            signatures=[approval.signature for approval in state.approvals],
        )
    signed = [state.proposal for state in approved if state.requirement.quorums and not state.proposal.permission]
    profiles.save_last_approved({each.proposer: each.profile for each in signed if not each.changes_console})


def recount_signatures(tx: ProposalTransaction, *, former_owner: str = "") -> None:
    """Puts half-signed proposals in the right inboxes, after `tx` has changed a role, passkey, owner or token."""
    affected = Q(decision__choice=Choice.APPROVE)
    if former_owner:  # who may have been waited for, to confirm a call
        affected |= Q(wanted__contains=[former_owner])
    signed = Proposal.objects.filter(affected, status=Status.PROPOSAL, expires_at__gt=tx.now)
    if ids := list(signed.values_list("id", flat=True).distinct()):
        proposals = queries.take(tx, ids, Status.PROPOSAL)
        tx.contents.fetch(proposal.assessment for proposal in proposals)
        readable = [proposal for proposal in proposals if proposal.assessment in tx.contents.found]
        states = approval_state.load(readable, directory.current(), tx.contents).values()
        advance(tx, [state for state in states if _is_outdated(state)])


def _is_outdated(state: ApprovalState) -> bool:
    return (state.proposal.wanted, state.proposal.barred) != (state.next_roles, sorted(state.excluded))


def authorize_funded() -> None:
    """Authorizes, oldest first, the unfunded proposals that a budget now covers."""
    waiting = queries.unfunded()
    if not waiting:
        return
    funds = Funds(authority.version(), Totals(), timezone.now())
    covered = [proposal.id for proposal in waiting if funds.cover(proposal)][:_FUNDING_BATCH_SIZE]
    if covered:
        set_aside.run_batch(Queue.FUND, lambda tx: queries.take(tx, covered, Status.UNFUNDED), _advance_unexpired)


def _advance_unexpired(tx: ProposalTransaction, proposals: list[Proposal]) -> None:
    live = [proposal for proposal in proposals if not expiry.is_overdue(proposal, tx.now)]
    advance(tx, approval_state.load(live, tx.directory, tx.contents).values())
