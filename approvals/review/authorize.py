"""The one place where a proposal becomes authorized: its requirement is met and a budget covers it."""

from collections.abc import Collection
from typing import Any

from django.utils import timezone

from approvals.identity import authority, directory
from approvals.persona import profiles
from approvals.policy.budgets import Funds
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.proposals.transaction import NO_ALARM, ProposalTransaction
from approvals.review import approval_state
from approvals.review.approval_state import ApprovalState, Choice
from audit import sql
from audit.proof import kinds
from audit.proof.statuses import Status

SIGNATURE_LAPSED = "A signature no longer counts, because its passkey or role was revoked."


def advance(tx: ProposalTransaction, states: Collection[ApprovalState]) -> None:
    """Takes each proposal as far as its signatures and the budgets allow."""
    approved = []
    for each in states:
        if each.proposal.is_drill and each.approvals:
            tx.move(each.proposal, kinds.DENIED, actor=kinds.CONSOLE, cause="It was a drill.")
        elif wanted := each.wanted:
            if each.proposal.status != Status.PROPOSAL:
                tx.move(each.proposal, kinds.REOPENED, actor=kinds.CONSOLE, cause=SIGNATURE_LAPSED)
            tx.edit(each.proposal, wanted=wanted, barred=sorted(each.excluded))
        else:
            approved.append(each)

    funds = Funds(tx.version, tx.totals, tx.now)
    funds.lock([each.proposal for each in approved])
    for each in approved:
        proposal = each.proposal
        fields: dict[str, Any]
        if funds.cover(proposal):
            kind, fields = kinds.AUTHORIZED, {"funded_at": funds.now}
        elif proposal.status == Status.PROPOSAL:
            kind, fields = kinds.UNFUNDED, {}
        else:
            continue
        if each.requirement.quorums:
            fields["barred"] = sorted(each.excluded)  # kept, to say later why a signature did not count
        tx.move(
            proposal,
            kind,
            actor=kinds.CONSOLE if each.requirement.quorums else kinds.POLICY,
            fields=fields,
            fingerprint=proposal.fingerprint,
            assessment=proposal.assessment,
            signatures=[approval.signature for approval in each.approvals],
        )
    signed_for = [each.proposal for each in approved if each.requirement.quorums and not each.proposal.changes_console]
    profiles.save_last_approved({proposal.proposer: proposal.profile for proposal in signed_for})


def recount_signatures(tx: ProposalTransaction) -> None:
    """Puts half-signed proposals in the right inboxes, after `tx` has changed a role, passkey, owner or token."""
    signed = Proposal.objects.filter(status=Status.PROPOSAL, expires_at__gt=tx.now, decision__choice=Choice.APPROVE)
    if ids := list(signed.values_list("id", flat=True).distinct()):
        proposals = tx.take("status = 'proposal' AND id = ANY(%s)", ids, order="id", limit=len(ids))
        tx.contents.fetch(proposal.assessment for proposal in proposals)
        readable = [proposal for proposal in proposals if proposal.assessment in tx.contents.found]
        states = approval_state.load(readable, directory.current(), tx.contents).values()
        advance(tx, [state for state in states if _is_outdated(state)])


def _is_outdated(state: ApprovalState) -> bool:
    return (state.proposal.wanted, state.proposal.barred) != (state.wanted, sorted(state.excluded))


def authorize_funded() -> None:
    """Authorizes, oldest first, the unfunded proposals that a budget now covers."""
    waiting = sql.select(Proposal, f"WHERE status = 'unfunded' AND {NO_ALARM} ORDER BY changed_at")
    if not waiting:
        return
    funds = Funds(authority.version(), Totals(), timezone.now())
    if covered := [proposal.id for proposal in waiting if funds.cover(proposal)][:500]:
        with ProposalTransaction() as tx:
            taken = tx.take("status = 'unfunded' AND id = ANY(%s)", covered, order="changed_at", limit=500)
            live = [proposal for proposal in taken if not expiry.is_overdue(proposal, tx.now)]
            advance(tx, approval_state.load(live, tx.directory, tx.contents).values())
