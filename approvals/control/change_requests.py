"""The one way to ask for a change to the console."""

import secrets
from collections.abc import Sequence

from approvals.actions import summary_line
from approvals.control.base import ConsoleChange
from approvals.core import exceptions
from approvals.intake import attachments, revisions
from approvals.intake.drafts import DEFAULT_LIFETIME, Draft
from approvals.policy import store
from approvals.proposals.models import CONSOLE, EXECUTE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize

REPLACES = "replaces"
_TARGET = {"mode": EXECUTE, "executor": CONSOLE, "account": None}


def request_change(wanted: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = ()) -> Proposal | None:
    """Makes a change that narrows authority, and returns None. Proposes any other, and returns the proposal."""
    with ProposalTransaction(amends=True) as tx:
        return request_change_in(tx, wanted, actor=actor, attachment_ids=attachment_ids)


def request_change_in(
    tx: ProposalTransaction, wanted: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = ()
) -> Proposal | None:
    directory = tx.directory
    if not wanted.may_ask(directory.person(actor)):
        raise exceptions.Forbidden("wrong_role", "Your role does not let you ask for this change.")
    wanted.check(tx)
    if wanted.narrows(tx):
        wanted.apply(tx, actor=actor)
        return None

    parameters = wanted.model_dump(mode="json") | {REPLACES: wanted.replaces(tx)}
    summary = summary_line(wanted.summary(directory))
    attached = attachments.describe(attachment_ids, actor=actor)
    draft = Draft(wanted.action, parameters, summary, claims={}, attachments=attached, lifetime=DEFAULT_LIFETIME)
    judgement = revisions.PolicyResult(store.in_force(tx.version).digest, {}, wanted.verdict(directory, actor), _TARGET)
    id = secrets.token_hex(16)
    revision, opened = revisions.create_revision(
        tx, revisions.NewRevision(id, actor, wanted.answerable(actor), draft, judgement), key=id
    )
    authorize.advance(tx, [opened] if opened else [])
    return revision.proposal
