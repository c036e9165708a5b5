"""The console as an executor: applies each authorized change in the transaction that records it as done."""

from functools import partial

from approvals.control import catalogue, queries
from approvals.control.base import ConsoleChange, conflict
from approvals.core import exceptions
from approvals.execution.recheck import Recheck
from approvals.policy import assessments
from approvals.proposals import set_aside
from approvals.proposals.models import Proposal, Queue
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.canonical import JSON


def apply_authorized() -> None:
    for id in queries.authorized_change_ids():
        take = partial(queries.lock_authorized_change, id=id)
        set_aside.run_batch(Queue.APPLY, take, _recheck_and_apply, changes_authority=True)


def _recheck_and_apply(tx: ProposalTransaction, proposals: list[Proposal]) -> None:
    [proposal] = proposals
    recheck = Recheck(tx, [proposal], {})
    recheck.apply_failures()
    if not recheck.failures:
        _apply(tx, proposal)


def _apply(tx: ProposalTransaction, proposal: Proposal) -> None:
    document = tx.contents.json(proposal.fingerprint, of=proposal.id)
    tx.move(proposal, kinds.APPLYING, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    try:
        change, replaces = catalogue.parse_document(document)
        change._proposal_id = proposal.id
        _check_again(tx, proposal, change, replaces)
    except exceptions.RequestError as error:
        outcome, detail = kinds.FAILED, f"Nothing was changed. {error.detail}"
    else:
        change.apply(tx, actor=proposal.proposer)
        outcome, detail = kinds.SUCCEEDED, ""
    tx.move(proposal, outcome, actor=kinds.WORKER, fields={"cause": detail}, detail=detail, reference="")


def _check_again(tx: ProposalTransaction, proposal: Proposal, change: ConsoleChange, replaces: JSON | None) -> None:
    if not change.may_request(tx.directory.person(proposal.proposer)):
        raise conflict("The person who proposed it no longer has the role that this needs.")
    signed = assessments.verdict_of(tx.contents.json(proposal.assessment, of=proposal.id)).requirement
    if signed.proposer_signs > change.verdict(tx.directory, proposal.proposer).requirement.proposer_signs:
        raise conflict("There is now a second administrator, who must sign. Propose it again.")
    change.check(tx)
    if change.replaces(tx) != replaces:
        raise conflict("What it would replace has changed since it was proposed. Propose it again.")
