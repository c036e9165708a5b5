"""The console as an executor: applies each authorized change in the transaction that records it as done."""

from approvals.control import catalogue
from approvals.control.base import ConsoleChange, conflict
from approvals.core import exceptions
from approvals.execution.recheck import Recheck
from approvals.policy import assessments
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.transaction import NO_ALARM, ProposalTransaction
from audit import sql
from audit.proof import kinds
from audit.proof.canonical import JSON

_QUEUE = f"status = 'authorized' AND executor = '{CONSOLE}'"


def apply_authorized() -> None:
    for (id,) in sql.rows(f"SELECT id FROM proposals_proposal t WHERE {_QUEUE} AND {NO_ALARM} ORDER BY changed_at"):
        with ProposalTransaction(amends=True) as tx:
            for proposal in tx.take(f"{_QUEUE} AND id = %s", id, order="id", limit=1):
                recheck = Recheck(tx, [proposal], {})
                recheck.apply_failures()
                if not recheck.objections:
                    _apply(tx, proposal)


def _apply(tx: ProposalTransaction, proposal: Proposal) -> None:
    document = tx.contents.json(proposal.fingerprint, of=proposal.id)
    tx.move(proposal, kinds.APPLYING, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    try:
        wanted, replaces = catalogue.parse_document(document)
        _check_again(tx, proposal, wanted, replaces)
    except exceptions.RequestError as refusal:
        outcome, detail = kinds.FAILED, f"Nothing was changed. {refusal.detail}"
    else:
        wanted._signed_as = proposal.id
        wanted.apply(tx, actor=proposal.proposer)
        outcome, detail = kinds.SUCCEEDED, ""
    tx.move(proposal, outcome, actor=kinds.WORKER, fields={"cause": detail}, detail=detail, reference="")


def _check_again(tx: ProposalTransaction, proposal: Proposal, wanted: ConsoleChange, replaces: JSON | None) -> None:
    if not wanted.may_ask(tx.directory.person(proposal.proposer)):
        raise conflict("Whoever proposed it no longer has the role to.")
    signed = assessments.verdict_of(tx.contents.json(proposal.assessment, of=proposal.id)).requirement
    if signed.proposer_signs > wanted.verdict(tx.directory, proposal.proposer).requirement.proposer_signs:
        raise conflict("There is now a second administrator, who must sign. Propose it again.")
    wanted.check(tx)
    if wanted.replaces(tx) != replaces:
        raise conflict("What it would replace has changed since it was proposed. Propose it again.")
