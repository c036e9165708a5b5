"""The console as an executor: applies each authorized change in the transaction that records it as done."""

from approvals import refusals
from approvals.control import catalogue
from approvals.control.base import ConsoleChange, conflict
from approvals.execution.recheck import Recheck
from approvals.policy import assessments
from approvals.proposals.change import NO_ALARM, Change
from approvals.proposals.models import CONSOLE, Proposal
from audit import sql
from audit.proof import kinds
from audit.proof.canonical import JSON

_QUEUE = f"status = 'authorized' AND executor = '{CONSOLE}'"


def apply_authorized() -> None:
    for (id,) in sql.rows(f"SELECT id FROM proposals_proposal t WHERE {_QUEUE} AND {NO_ALARM} ORDER BY changed_at"):
        with Change(amends=True) as change:
            for proposal in change.take(f"{_QUEUE} AND id = %s", id, order="id", limit=1):
                recheck = Recheck(change, [proposal], {})
                recheck.uphold()
                if not recheck.objections:
                    _apply(change, proposal)


def _apply(change: Change, proposal: Proposal) -> None:
    document = change.contents.json(proposal.fingerprint, of=proposal.id)
    change.move(proposal, kinds.APPLYING, actor=kinds.WORKER, fingerprint=proposal.fingerprint)
    try:
        wanted, replaces = catalogue.read(document)
        _check_again(change, proposal, wanted, replaces)
    except refusals.Refusal as refusal:
        outcome, detail = kinds.FAILED, f"Nothing was changed. {refusal.detail}"
    else:
        wanted._signed_as = proposal.id
        wanted.apply(change, actor=proposal.proposer)
        outcome, detail = kinds.SUCCEEDED, ""
    change.move(proposal, outcome, actor=kinds.WORKER, fields={"cause": detail}, detail=detail, reference="")


def _check_again(change: Change, proposal: Proposal, wanted: ConsoleChange, replaces: JSON | None) -> None:
    if not wanted.may_ask(change.roster.person(proposal.proposer)):
        raise conflict("Whoever proposed it no longer has the role to.")
    signed = assessments.verdict_of(change.contents.json(proposal.assessment, of=proposal.id)).requirement
    if signed.proposer_signs > wanted.verdict(change.roster, proposal.proposer).requirement.proposer_signs:
        raise conflict("There is now a second administrator, who must sign. Propose it again.")
    wanted.check(change)
    if wanted.replaces(change) != replaces:
        raise conflict("What it would replace has changed since it was proposed. Propose it again.")
