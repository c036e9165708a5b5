"""Unsent proposals whose action has since become a payment. They go back to review, with every money control."""

from collections.abc import Collection
from dataclasses import replace

from django.db.models import QuerySet
from django.utils import timezone

from approvals.identity import authority
from approvals.intake import revisions
from approvals.policy import assessments, current, drift, parameter_sources, store
from approvals.policy.facts import FactLoader, PolicyInput
from approvals.policy.rules import Policy
from approvals.proposals import set_aside
from approvals.proposals.models import DRILL, Proposal, Queue, status_in
from approvals.proposals.queries import not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from approvals.review.approval_state import ApprovalState
from audit import sql
from audit.proof import kinds
from audit.proof.statuses import Status

CAUSE = "This action now counts as a payment, so people review it again, and it needs a budget."

_BATCH_SIZE = 200
# One that waits for changes goes on only as a revision, which is assessed like any other.
_STATUSES = (Status.PROPOSAL, Status.UNFUNDED, Status.AUTHORIZED)
_FACTS_KEPT = (drift.FACT, parameter_sources.FACT)  # which rest on what the agent claimed at submission


def any_waiting() -> bool:
    return _waiting().exists()


def _waiting() -> QuerySet[Proposal]:
    """It reads no proposal unless the policy has such an action."""
    names = store.in_force(authority.version()).implied_payments
    unsent = Proposal.objects.filter(status__in=_STATUSES, expires_at__gt=timezone.now())
    return unsent.filter(action__in=names, amount=None).exclude(proposer=DRILL)


def reassess_waiting() -> None:
    ids = list(_waiting().order_by("submitted_at").values_list("id", flat=True)[:_BATCH_SIZE])
    if ids:
        condition = f"{status_in(_STATUSES)} AND amount IS NULL AND id = ANY(%s) AND {not_set_aside(Queue.REASSESS)}"
        set_aside.run_batch(
            Queue.REASSESS, lambda tx: tx.take(condition, ids, order="submitted_at", limit=len(ids)), reassess
        )


def reassess(tx: ProposalTransaction, proposals: Collection[Proposal]) -> None:
    """For locked proposals. Each is assessed as if it had just been submitted, which voids its signatures."""
    policy, inputs = store.in_force(tx.version), {}
    for proposal in proposals:
        if policy_input := _read_or_deny(tx, policy, proposal):
            inputs[proposal] = policy_input
    if not inputs:
        return
    sql.lock(*{name for each in inputs.values() for name in each.locks(policy)})
    loader, in_review = FactLoader(tx, policy, inputs.values()), []
    for proposal, policy_input in inputs.items():
        tx.edit(proposal, allowance="")
        facts = {name: fact for name, fact in loader.of(policy_input).items() if name not in _FACTS_KEPT}
        facts |= {name: fact for name, fact in policy_input.readings.items() if name in _FACTS_KEPT}
        verdict = policy.evaluate(proposal.action, policy_input.parameters, facts)
        tx.edit(proposal, **revisions.payment_fields(policy_input.payment, proposal.proposer))
        assessment = assessments.build(proposal.fingerprint, policy.digest, facts, verdict, tx.now)
        assessments.replace(tx, proposal, assessment, cause=CAUSE)
        if verdict.denial:
            tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=verdict.denial)
        else:
            in_review.append(ApprovalState(proposal, verdict.requirement, [], tx.directory))
        loader.duplicates.add(proposal)
    authorize.advance(tx, in_review)


def _read_or_deny(tx: ProposalTransaction, policy: Policy, proposal: Proposal) -> PolicyInput | None:
    if proposal.action not in policy.implied_payments:  # the policy has changed again
        return None
    document = tx.contents.json(proposal.fingerprint, of=proposal.id)
    if denial := current.why_no_longer_allowed(policy, tx.directory, proposal, document):
        tx.move(proposal, kinds.DENIED, actor=kinds.POLICY, cause=denial)
        return None
    # The sources' earlier readings stand until dispatch asks them again. As a revision, it goes to a person.
    earlier = tx.contents.json(proposal.assessment, of=proposal.id)["facts"]
    return replace(current.policy_input(policy, proposal, document, {}, readings=earlier), is_revision=True)
