"""The one way to ask for a change to the console."""

import secrets
from collections.abc import Sequence

from approvals import refusals, text
from approvals.actions.base import SUMMARY_LENGTH, Gist
from approvals.control.base import ConsoleChange
from approvals.intake import attachments, filing
from approvals.intake.drafts import DEFAULT_LIFETIME, Draft
from approvals.policy import store
from approvals.proposals.change import Change
from approvals.proposals.models import CONSOLE, EXECUTE, Proposal
from approvals.review import authorize

REPLACES = "replaces"
_TARGET = {"mode": EXECUTE, "executor": CONSOLE, "account": None}


def ask(wanted: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = ()) -> Proposal | None:
    """Makes a change that narrows authority, and returns None. Proposes any other, and returns the proposal."""
    with Change(amends=True) as change:
        return within(change, wanted, actor=actor, attachment_ids=attachment_ids)


def within(change: Change, wanted: ConsoleChange, *, actor: str, attachment_ids: Sequence[str] = ()) -> Proposal | None:
    roster = change.roster
    if not wanted.may_ask(roster.person(actor)):
        raise refusals.Forbidden("wrong_role", "Your role does not let you ask for this change.")
    wanted.check(change)
    if wanted.narrows(change):
        wanted.apply(change, actor=actor)
        return None

    parameters = wanted.model_dump(mode="json") | {REPLACES: wanted.replaces(change)}
    gist = Gist(text.line(wanted.summary(roster), SUMMARY_LENGTH))
    attached = attachments.describe(attachment_ids, actor=actor)
    draft = Draft(wanted.action, parameters, gist, claims={}, attachments=attached, lifetime=DEFAULT_LIFETIME)
    judgement = filing.Judgement(store.in_force(change.version).digest, {}, wanted.verdict(roster, actor), _TARGET)
    id = secrets.token_hex(16)
    revision, opened = filing.file(change, filing.Filing(id, actor, wanted.answerable(actor), draft, judgement), key=id)
    authorize.advance(change, [opened] if opened else [])
    return revision.proposal
