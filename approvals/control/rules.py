"""Changes to the policy, and freezes."""

from pydantic import ConfigDict, field_validator

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.execution import restore
from approvals.identity import freezes
from approvals.identity.models import ADMINISTRATOR, REVIEWER, Freeze
from approvals.identity.roster import Roster
from approvals.policy import store
from approvals.policy.rules import Policy
from approvals.proposals.change import Change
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

    def summary(self, roster: Roster) -> str:
        return "Put a new policy in force"

    def check(self, change: Change) -> None:
        if self.source == store.in_force(change.version).source:
            raise conflict("That is the policy in force.")

    def replaces(self, change: Change) -> JSON:
        return {"policy": store.in_force(change.version).digest}

    def apply(self, change: Change, *, actor: str) -> None:
        store.adopt(change, self.source, actor=actor)


class StartFreeze(ConsoleChange, action="freeze"):
    roles = (ADMINISTRATOR, REVIEWER)

    agent: str | None = None  # absent: everything
    reason: Name

    def check(self, change: Change) -> None:
        if self.agent:
            change.roster.agent(self.agent)

    def narrows(self, change: Change) -> bool:
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        freezes.freeze(change, actor=actor, agent=self.agent or "", reason=self.reason)


class LiftFreeze(ConsoleChange, action="lift_freeze"):
    freeze: str

    def _stored(self, roster: Roster) -> Freeze:
        for freeze in roster.freezes:
            if freeze.id == self.freeze:
                return freeze
        raise conflict("That freeze was lifted already.")

    def summary(self, roster: Roster) -> str:
        return f"Lift the freeze on {roster.name_of(self._stored(roster).agent or freezes.EVERYTHING)}"

    def check(self, change: Change) -> None:
        if self._stored(change.roster).after_restore and (unasked := restore.open_doubts().count()):
            raise conflict(f"{unasked} proposals that were open have yet to be looked up. See Execution.")

    def replaces(self, change: Change) -> JSON:
        freeze = self._stored(change.roster)
        return {"frozen_by": freeze.frozen_by, "reason": freeze.reason}

    def apply(self, change: Change, *, actor: str) -> None:
        if self._stored(change.roster).after_restore:
            restore.clear_its_alarms()
        freezes.lift(change, self.freeze, actor=actor)
