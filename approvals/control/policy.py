"""Changes to the policy, and freezes."""

from pydantic import ConfigDict, field_validator

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.execution import restore
from approvals.identity import freezes
from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR, REVIEWER, Freeze
from approvals.policy import store
from approvals.policy.rules import Policy
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON


class AdoptPolicy(ConsoleChange, action="adopt_policy"):
    """Always a proposal: whether one policy is stricter than another cannot be told by reading."""

    model_config = ConfigDict(str_strip_whitespace=False)

    source: str

    @field_validator("source")
    @classmethod
    def _loads(cls, source: str) -> str:
        source = source.replace("\r\n", "\n")  # as browsers send it
        Policy.draft(source)
        return source

    def summary(self, directory: Directory) -> str:
        return "Put a new policy in force"

    def check(self, tx: ProposalTransaction) -> None:
        if self.source == store.in_force(tx.version).source:
            raise conflict("That is the policy in force.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        return {"policy": store.in_force(tx.version).digest}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        store.adopt(tx, self.source, actor=actor)


class StartFreeze(ConsoleChange, action="freeze"):
    roles = (ADMINISTRATOR, REVIEWER)

    agent: str | None = None  # absent: everything
    reason: Name

    def check(self, tx: ProposalTransaction) -> None:
        if self.agent:
            tx.directory.agent(self.agent)

    def narrows(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        freezes.freeze(tx, actor=actor, agent=self.agent or "", reason=self.reason)


class LiftFreeze(ConsoleChange, action="lift_freeze"):
    freeze: str

    def _stored(self, directory: Directory) -> Freeze:
        for freeze in directory.freezes:
            if freeze.id == self.freeze:
                return freeze
        raise conflict("That freeze was lifted already.")

    def summary(self, directory: Directory) -> str:
        return f"Lift the freeze on {directory.name_of(self._stored(directory).agent or freezes.EVERYTHING)}"

    def check(self, tx: ProposalTransaction) -> None:
        if self._stored(tx.directory).after_restore and (unasked := restore.pending_checks().count()):
            raise conflict(f"{unasked} proposals that were open have yet to be looked up. See Execution.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        freeze = self._stored(tx.directory)
        return {"frozen_by": freeze.frozen_by, "reason": freeze.reason}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        if self._stored(tx.directory).after_restore:
            restore.clear_restore_alarms()
        freezes.lift(tx, self.freeze, actor=actor)
