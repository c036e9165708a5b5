"""Where the payee register, and the changes to it, hold a supplier's name and account."""

from collections.abc import Collection, Iterator

from django.utils import timezone

from approvals.control.payee_import import ImportPayees
from approvals.control.payees_and_budgets import SetPayee
from approvals.control.setup.change import ApplySetup
from approvals.core import validation
from approvals.oversight.erasure import people
from approvals.oversight.erasure.eraser import entries_with_bodies
from approvals.policy.spellings import Spellings
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.proof import kinds
from audit.proof.canonical import JSON


def spellings(accounts: Collection[str]) -> dict[str, str]:
    """Each way to write one of these accounts, with that account."""
    known = Spellings(accounts)
    return {spelt: account for account in accounts for spelt in known.of(account)}


def changes(contents: Contents, accounts: Collection[str]) -> Iterator[tuple[str, Proposal]]:
    """Each import or other change to the register that names one of these accounts, with that account."""
    for proposal, parameters in people.console_changes(contents):
        for account in _accounts_in(proposal, parameters).intersection(accounts):
            yield account, proposal


def entries(accounts: Collection[str]) -> Iterator[tuple[str, JSON]]:
    """The same for the log's entries."""
    for entry, body in entries_with_bodies([kinds.PAYEE_SET.name], timezone.now()):
        if body["iban"] in accounts:
            yield body["iban"], entry


def _accounts_in(proposal: Proposal, parameters: JSON) -> set[str]:
    if proposal.action == ImportPayees.action:
        return {key for row in parameters["entries"] for key in (row["account"], *row["replaces"], *row["beside"])}
    if proposal.action == SetPayee.action:
        given = {key: value for key, value in parameters.items() if key in SetPayee.model_fields}
        return {validation.validate(SetPayee, given).account_key()}
    if proposal.action == ApplySetup.action:
        change = validation.validate(ApplySetup, {key: parameters[key] for key in ApplySetup.model_fields})
        return {step.account for step in change.steps} | {each.account_key() for each in change.setup.payees or ()}
    return set()
