"""A final status never changes. Where the bank shows the opposite, budgets and duplicates follow the bank."""

from collections.abc import Collection

from django.db.models import Q

from approvals.policy import assessments, duplicate_check, invoice_check, store
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_AWAITING_DISPATCH = (Status.PROPOSAL, Status.UNFUNDED, Status.AUTHORIZED)


def record_payments(tx: ProposalTransaction, outcomes: Collection[tuple[Proposal, bool]]) -> None:
    """Records whether each of these final proposals was paid in the end, whatever its status says."""
    newly_paid = []
    for proposal, is_paid in outcomes:
        booked_as_paid = None if is_paid == (proposal.status == Status.SUCCEEDED) else is_paid
        if booked_as_paid != proposal.booked_as_paid:
            tx.edit(proposal, booked_as_paid=booked_as_paid)
            if is_paid:
                newly_paid.append(proposal)
    if newly_paid:
        _return_repeats_to_review(tx, newly_paid)


def _return_repeats_to_review(tx: ProposalTransaction, paid: list[Proposal]) -> None:
    """What was proposed again after the failure had no warning then, so its reviewers have to see it anew."""
    twins = {each.twin_key: each for each in paid if each.twin_key}
    invoices = {each.invoice_key: each for each in paid if each.invoice_key}
    repeats = Proposal.objects.filter(
        Q(twin_key__in=twins) | Q(invoice_key__in=invoices), status__in=_AWAITING_DISPATCH
    )
    for repeat in tx.lock(repeats.values_list("id", flat=True)).values():
        if repeat.status not in _AWAITING_DISPATCH:
            continue
        if twin := twins.get(repeat.twin_key):
            facts, verdict = assess_as_duplicate(tx, repeat, twin.id, is_own=twin.proposer == repeat.proposer)
        elif other := invoices.get(repeat.invoice_key):
            found = {"earlier": other.id, "amount": other.amount, "currency": other.currency, "is_paid": True}
            facts, verdict = _assess_with(tx, repeat, invoice_check.FACT, {"value": True, **found})
        else:
            continue
        policy = tx.contents.json(repeat.assessment, of=repeat.id)["policy"]
        fresh = assessments.build(repeat.fingerprint, policy, facts, verdict, tx.now)
        assessments.replace(tx, repeat, fresh, cause="The same payment, which had failed, was paid after all.")
        authorize.advance(tx, [approval_state.ApprovalState(repeat, verdict.requirement, [], tx.directory)])


def assess_as_duplicate(
    tx: ProposalTransaction, proposal: Proposal, paid_id: str, *, is_own: bool
) -> tuple[JSON, Verdict]:
    """The facts and the verdict that a proposal would have had, had it been known that another had paid the same."""
    found = {"value": duplicate_check.PAID, "twin": paid_id, "own": is_own}
    return _assess_with(tx, proposal, duplicate_check.FACT, found)


def _assess_with(tx: ProposalTransaction, proposal: Proposal, name: str, fact: JSON) -> tuple[JSON, Verdict]:
    before = tx.contents.json(proposal.assessment, of=proposal.id)
    facts = before["facts"] | {name: {**fact, "source": "proposals", "at": canonical.timestamp(tx.now)}}
    parameters = tx.contents.json(proposal.fingerprint, of=proposal.id)["parameters"]
    return facts, store.load(before["policy"]).evaluate(proposal.action, parameters, facts)
