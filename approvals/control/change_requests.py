"""The one way to ask for a change to the console."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext

from approvals.actions import summary_line
from approvals.control.base import ConsoleChange, Edit, stale_editor
from approvals.control.urgent import UrgentTransaction
from approvals.core import exceptions
from approvals.identity.directory import current as current_directory
from approvals.intake import attachments, revisions
from approvals.intake.drafts import DEFAULT_LIFETIME, Draft
from approvals.policy import store
from approvals.proposals.models import CONSOLE, EXECUTE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit import stores
from audit.proof.canonical import JSON
from audit.proof.statuses import Status
from audit.seals import intact

REPLACES = "replaces"
_TARGET = {"mode": EXECUTE, "executor": CONSOLE, "account": None}


def request_change(
    change: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = (), based_on: str = ""
) -> Proposal | None:
    """Applies a change that only restricts, and returns None. Proposes any other, and returns the proposal."""
    is_urgent = change.is_urgent and change.may_request(current_directory().person(actor))
    with (
        stores.urgent() if is_urgent else nullcontext(),
        UrgentTransaction() if is_urgent else ProposalTransaction(changes_authority=True) as tx,
    ):
        is_checked = based_on and change.may_request(tx.directory.person(actor))
        if is_checked and isinstance(change, Edit) and based_on != change.version_replaced(tx):
            raise stale_editor()
        return request_change_in(tx, change, actor=actor, attachment_ids=attachment_ids)


def request_change_in(
    tx: ProposalTransaction, change: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = ()
) -> Proposal | None:
    directory = tx.directory
    if not change.may_request(directory.person(actor)):
        raise exceptions.Forbidden("wrong_role", "Your role does not let you ask for this change.")
    change.check(tx)
    if change.only_restricts(tx):
        change.apply(tx, actor=actor)
        return None

    parameters = change.model_dump(mode="json") | {REPLACES: change.replaces(tx)}
    summary = summary_line(change.summary(directory))
    if not attachment_ids and (waiting := _find_waiting(tx, change.action, summary, parameters, actor=actor)):
        return waiting
    attached = attachments.describe(attachment_ids, actor=actor)
    draft = Draft(change.action, parameters, summary, claims={}, attachments=attached, lifetime=DEFAULT_LIFETIME)
    result = revisions.PolicyResult(store.in_force(tx.version).digest, {}, change.verdict(directory, actor), _TARGET)
    id = secrets.token_hex(16)
    revision, opened = revisions.create_revision(
        tx, revisions.NewRevision(id, actor, change.accountable_person(actor), draft, result), key=id
    )
    authorize.advance(tx, [opened] if opened else [])
    return revision.proposal


def _find_waiting(
    tx: ProposalTransaction, action: str, summary: str, parameters: JSON, *, actor: str
) -> Proposal | None:
    """The same person's proposal of the same change, as from a second tab."""
    in_review = Proposal.objects.filter(status=Status.PROPOSAL, executor=CONSOLE, expires_at__gt=tx.now)
    for proposal in intact(in_review.filter(proposer=actor, action=action, summary=summary)):
        if tx.contents.json(proposal.fingerprint, of=proposal.id)["parameters"] == parameters:
            return proposal
    return None
