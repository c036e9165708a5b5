"""Changes to an agent's register entry, stop conditions and profiles."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, model_validator

from approvals.actions.fields import Day
from approvals.control.base import ConsoleChange, Edit, conflict
from approvals.identity import time_zone
from approvals.identity.directory import Directory
from approvals.persona import costs, profiles, stop_conditions
from approvals.persona.models import Profile, Qualification, RegisterEntry, Stop
from approvals.policy.facts import Snapshot
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.canonical import JSON

FreeText = Annotated[str, Field(min_length=1, max_length=2000)]


class _AgentChange(ConsoleChange):
    agent: str

    def check(self, tx: ProposalTransaction) -> None:
        tx.directory.agent(self.agent)


class SetRegisterEntry(_AgentChange, Edit, action="set_register_entry"):
    evaluated_for: FreeText
    autonomy: FreeText
    never: FreeText
    review_by: Day

    def summary(self, directory: Directory) -> str:
        return f"Set the purpose and review date of {directory.name_of(self.agent)}"

    def check(self, tx: ProposalTransaction) -> None:
        super().check(tx)
        if date.fromisoformat(self.review_by) < time_zone.today():
            raise conflict("The review date has passed.")

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON | None:
        if not (entry := profiles.register_entries(tx.version).get(self.agent)):
            return None
        return {name: str(getattr(entry, name)) for name in ("evaluated_for", "autonomy", "never", "review_by")}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        terms = self.model_dump(exclude={"agent"})
        RegisterEntry(agent=self.agent, **terms | {"review_by": date.fromisoformat(self.review_by)}).save()
        tx.record(kinds.REGISTER_ENTRY_SET, actor=actor, subject=self.agent, **terms)


class SetStop(_AgentChange, action="set_stop"):
    measure: Stop.Measure
    span: Stop.Span
    limit: str | None = None  # absent: none

    @model_validator(mode="after")
    def _validate_limit(self) -> Self:
        if self.limit and self.measure != Stop.Measure.COST and not (self.limit.isdecimal() and len(self.limit) < 10):
            raise ValueError("This limit is a whole number")
        self._as_stop()  # raises if a cost cannot be read
        return self

    def _as_stop(self) -> Stop:
        limit = self.limit or "0"
        units = costs.to_millionths(limit) if self.measure == Stop.Measure.COST else int(limit)
        return Stop(
            id=f"{self.agent} {self.measure} {self.span}",
            agent=self.agent,
            measure=self.measure,
            span=self.span,
            limit=units,
        )

    def _stored(self) -> Stop | None:
        return Stop.objects.filter(id=self._as_stop().id).first()

    def summary(self, directory: Directory) -> str:
        agent = directory.name_of(self.agent)
        if self.limit:
            return f"Let {agent} go on for {stop_conditions.describe(self._as_stop())}"
        return f"Remove the limit on the {self.measure} of {agent} {Stop.Span(self.span).label}"

    def replaces(self, tx: ProposalTransaction) -> JSON | None:
        stored = self._stored()
        return {"limit": str(stop_conditions.amount(stored.measure, stored.limit))} if stored else None

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        stored = self._stored()
        return not stored or (bool(self.limit) and stored.is_intact() and self._as_stop().limit <= stored.limit)

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        stop = self._as_stop()
        if self.limit:
            stop.save()
        else:
            Stop.objects.filter(id=stop.id).delete()
        terms = {"measure": self.measure, "span": self.span, "limit": self.limit or "none"}
        tx.record(kinds.STOP_SET, actor=actor, subject=self.agent, **terms)


class QualifyProfile(_AgentChange, action="qualify_profile"):
    profile: str
    model: str  # these three say what is being signed for; `check` holds them to the profile
    prompt: str = ""
    tools: str = ""
    basis: FreeText

    def summary(self, directory: Directory) -> str:
        return f"Qualify {directory.name_of(self.agent)} on {self.model} for authorization by policy"

    def check(self, tx: ProposalTransaction) -> None:
        if not Profile.objects.filter(
            id=self.profile, **self.model_dump(include={"agent", "model", "prompt", "tools"})
        ):
            raise conflict("The agent has no such profile.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        Qualification(profile=self.profile, agent=self.agent, basis=self.basis).save()
        tx.record(kinds.QUALIFIED, actor=actor, subject=self.agent, **self.model_dump(exclude={"agent"}))


class DisqualifyProfile(_AgentChange, action="disqualify_profile"):
    profile: str

    def check(self, tx: ProposalTransaction) -> None:
        if not Qualification.objects.filter(profile=self.profile, agent=self.agent):
            raise conflict("That profile is not qualified.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        Qualification.objects.filter(profile=self.profile).delete()
        tx.record(kinds.DISQUALIFIED, actor=actor, subject=self.agent, profile=self.profile)
