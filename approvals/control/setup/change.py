"""Applying a set-up file, as one proposal."""

from contextlib import suppress

from pydantic import ConfigDict

from approvals.control import change_requests
from approvals.control.base import RULE, ConsoleChange, conflict, is_sole_administrator
from approvals.control.payees_and_budgets import changed_account_warning
from approvals.control.setup import file
from approvals.control.setup.steps import Step, Steps
from approvals.core import exceptions
from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR
from approvals.policy import store, verdicts
from approvals.policy.verdicts import Verdict
from approvals.policy.yaml_file import ConfigError, YamlFile
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement


class ApplySetup(ConsoleChange, action="apply_setup"):
    """`steps` is what the file does to the set-up that has `setup_digest`, and it is applied to no other."""

    signed_alone = True
    model_config = ConfigDict(str_strip_whitespace=False)
    derived = ("setup", "source", "steps", "setup_digest")

    setup: file.SetupFile  # without the policy
    source: str | None  # the policy, if it changes
    steps: list[Step]
    setup_digest: str

    def summary(self, directory: Directory) -> str:
        return f"Apply a set-up file: {len(self.steps)} change{'' if len(self.steps) == 1 else 's'}"

    def check(self, tx: ProposalTransaction) -> None:
        if file.digest(tx.directory) != self.setup_digest:
            raise conflict("The set-up has changed since this file was compared with it. Apply the file again.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        # A second administrator's passkey is not in the digest, and it changes who must sign.
        signers = sum(ADMINISTRATOR in each.roles and bool(each.passkeys) for each in tx.directory.people.values())
        return {"policy": store.in_force(tx.version).digest, "has_second_administrator": signers > 1}

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        """A command has no passkey, so the administrator whom it names signs too."""
        if is_sole_administrator(proposer):
            verdict = super().verdict(directory, proposer)
        else:
            title = "The administrator who filed this, and a second one, sign it"
            check = verdicts.check_result(RULE, title, verdicts.SATISFIED, "escalate")
            verdict = Verdict([check], Requirement((Quorum((proposer, ADMINISTRATOR)),), proposer_signs=True))
        is_change = any(step.changes_account for step in self.steps)
        return verdict.with_warning(changed_account_warning()) if is_change else verdict

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        Steps(tx, actor=actor).run(self.setup.model_copy(update={"policy": self.source}))


class _RollBack(Exception):
    pass


def compare(text: str, *, actor: str) -> ApplySetup:
    """Makes the changes and takes them back, so each is checked as it will be made. Raises ConfigError."""
    yaml_file = YamlFile(text)
    wanted = yaml_file.validate(file.SetupFile)
    if not wanted.model_fields_set:
        raise ConfigError(["line 1: The file is empty. Start from the output of `countersign setup export`."])
    with suppress(_RollBack), ProposalTransaction(changes_authority=True) as tx:
        digest, policy = file.digest(tx.directory), store.in_force(tx.version).digest
        try:
            steps = Steps(tx, actor=actor).run(wanted)
        except exceptions.InvalidInput as error:
            raise yaml_file.errors(error.field_errors) from None
        source = wanted.policy if store.in_force(tx.version).digest != policy else None
        raise _RollBack
    return ApplySetup(setup=wanted.model_copy(update={"policy": None}), source=source, steps=steps, setup_digest=digest)


def propose(change: ApplySetup, *, actor: str) -> Proposal | None:
    """None, if the console is as the file says."""
    return change_requests.request_change(change, actor=actor) if change.steps else None
