"""A final status never changes. Where the bank shows the opposite, budgets and duplicates follow the bank."""

from collections.abc import Collection

from approvals.policy import assessments, duplicate_check, store
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.proof.statuses import FINAL, Status

_AWAITING_DISPATCH = (Status.PROPOSAL, Status.UNFUNDED, Status.AUTHORIZED)


def record_payments(tx: ProposalTransaction, outcomes: Collection[tuple[Proposal, bool]]) -> None:
    """Records whether each of these final proposals was paid in the end, whatever its status says."""
    newly_paid = {}
    for proposal, is_paid in outcomes:
        booked_as_paid = None if is_paid == (proposal.status == Status.SUCCEEDED) else is_paid
        if booked_as_paid != proposal.booked_as_paid:
            tx.edit(proposal, booked_as_paid=booked_as_paid)
            if is_paid and proposal.twin_key:
                newly_paid[proposal.twin_key] = proposal
    if newly_paid:
        _return_repeats_to_review(tx, newly_paid)


def _return_repeats_to_review(tx: ProposalTransaction, paid_by_key: dict[str, Proposal]) -> None:
    """What was proposed again after the failure had no warning then, so its reviewers have to see it anew."""
    repeats = Proposal.objects.filter(twin_key__in=paid_by_key).exclude(status__in=FINAL)
    for repeat in tx.lock(repeats.values_list("id", flat=True)).values():
        if repeat.status in _AWAITING_DISPATCH and (paid := paid_by_key.get(repeat.twin_key)):
            facts, verdict = assess_as_duplicate(tx, repeat, paid.id, is_own=paid.proposer == repeat.proposer)
            policy = tx.contents.json(repeat.assessment, of=repeat.id)["policy"]
            fresh = assessments.build(repeat.fingerprint, policy, facts, verdict, tx.now)
            assessments.replace(tx, repeat, fresh, cause="The same payment, which had failed, was paid after all.")
            authorize.advance(tx, [approval_state.ApprovalState(repeat, verdict.requirement, [], tx.directory)])


def assess_as_duplicate(
    tx: ProposalTransaction, proposal: Proposal, paid_id: str, *, is_own: bool
) -> tuple[JSON, Verdict]:
    """The facts and the verdict that a proposal would have had, had it been known that another had paid the same."""
    before = tx.contents.json(proposal.assessment, of=proposal.id)
    found = {"value": duplicate_check.PAID, "twin": paid_id, "own": is_own, "at": canonical.timestamp(tx.now)}
    facts = before["facts"] | {duplicate_check.FACT: before["facts"][duplicate_check.FACT] | found}
    parameters = tx.contents.json(proposal.fingerprint, of=proposal.id)["parameters"]
    return facts, store.load(before["policy"]).evaluate(proposal.action, parameters, facts)
