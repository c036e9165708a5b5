"""Freezing dispatch takes one person, and lifting a freeze takes two."""

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.execution import restore
from approvals.identity import freezes
from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR, REVIEWER, Freeze
from approvals.proposals.transaction import ProposalTransaction
from audit.proof.canonical import JSON


class StartFreeze(ConsoleChange, action="freeze"):
    roles = (ADMINISTRATOR, REVIEWER)
    is_urgent = True

    agent: str | None = None  # absent: everything
    reason: Name

    def check(self, tx: ProposalTransaction) -> None:
        if self.agent:
            tx.directory.agent(self.agent)

    def only_restricts(self, tx: ProposalTransaction) -> bool:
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
        if self._stored(tx.directory).after_restore and (pending := restore.pending_checks().count()):
            raise conflict(f"{pending} open proposals are still being checked. See the Execution page.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        freeze = self._stored(tx.directory)
        return {"frozen_by": freeze.frozen_by, "reason": freeze.reason}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        if self._stored(tx.directory).after_restore:
            restore.clear_restore_alarms()
        freezes.lift(tx, self.freeze, actor=actor)
