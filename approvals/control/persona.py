"""Changes to an agent's register entry, stop conditions and profiles."""

from datetime import date
from typing import Annotated, Self

from django.utils import timezone
from pydantic import Field, model_validator

from approvals.actions.fields import Day
from approvals.control.base import ConsoleChange, conflict
from approvals.identity.roster import Roster
from approvals.persona import costs, profiles, stops
from approvals.persona.models import Profile, Qualification, RegisterEntry, Stop
from approvals.proposals.change import Change
from audit.proof import kinds
from audit.proof.canonical import JSON

Words = Annotated[str, Field(min_length=1, max_length=2000)]


class _OfAgent(ConsoleChange):
    agent: str

    def check(self, change: Change) -> None:
        change.roster.agent(self.agent)


class SetRegisterEntry(_OfAgent, action="set_register_entry"):
    evaluated_for: Words
    autonomy: Words
    never: Words
    review_by: Day

    def summary(self, roster: Roster) -> str:
        return f"Set the register entry of {roster.name_of(self.agent)}"

    def check(self, change: Change) -> None:
        super().check(change)
        if date.fromisoformat(self.review_by) < timezone.now().date():
            raise conflict("The review date has passed.")

    def replaces(self, change: Change) -> JSON | None:
        if not (entry := profiles.register(change.version).get(self.agent)):
            return None
        return {name: str(getattr(entry, name)) for name in ("evaluated_for", "autonomy", "never", "review_by")}

    def apply(self, change: Change, *, actor: str) -> None:
        terms = self.model_dump(exclude={"agent"})
        RegisterEntry(agent=self.agent, **terms | {"review_by": date.fromisoformat(self.review_by)}).save()
        change.record(kinds.REGISTERED, actor=actor, subject=self.agent, **terms)


class SetStop(_OfAgent, action="set_stop"):
    measure: Stop.Measure
    span: Stop.Span
    limit: str | None = None  # absent: none

    @model_validator(mode="after")
    def _is_a_number(self) -> Self:
        if self.limit and self.measure != Stop.Measure.COST and not (self.limit.isdecimal() and len(self.limit) < 10):
            raise ValueError("This limit is a whole number")
        self._wanted()
        return self

    def _wanted(self) -> Stop:
        units = (costs.millionths if self.measure == Stop.Measure.COST else int)(self.limit or "0")
        return Stop(
            id=f"{self.agent} {self.measure} {self.span}",
            agent=self.agent,
            measure=self.measure,
            span=self.span,
            limit=units,
        )

    def _stored(self) -> Stop | None:
        return Stop.objects.filter(id=self._wanted().id).first()

    def summary(self, roster: Roster) -> str:
        agent = roster.name_of(self.agent)
        if self.limit:
            return f"Let {agent} go on for {stops.describe(self._wanted())}"
        return f"Remove the limit on the {self.measure} of {agent} {Stop.Span(self.span).label}"

    def replaces(self, change: Change) -> JSON | None:
        return {"limit": str(stops.amount(stored.measure, stored.limit))} if (stored := self._stored()) else None

    def narrows(self, change: Change) -> bool:
        stored = self._stored()
        return not stored or (bool(self.limit) and stored.is_intact() and self._wanted().limit <= stored.limit)

    def apply(self, change: Change, *, actor: str) -> None:
        wanted = self._wanted()
        if self.limit:
            wanted.save()
        else:
            Stop.objects.filter(id=wanted.id).delete()
        terms = {"measure": self.measure, "span": self.span, "limit": self.limit or "none"}
        change.record(kinds.STOP_SET, actor=actor, subject=self.agent, **terms)


class QualifyProfile(_OfAgent, action="qualify_profile"):
    profile: str
    model: str  # these three say what is being signed for; `check` holds them to the profile
    prompt: str = ""
    tools: str = ""
    basis: Words

    def summary(self, roster: Roster) -> str:
        return f"Qualify {roster.name_of(self.agent)} on {self.model} for authorization by policy"

    def check(self, change: Change) -> None:
        if not Profile.objects.filter(
            id=self.profile, **self.model_dump(include={"agent", "model", "prompt", "tools"})
        ):
            raise conflict("The agent has no such profile.")

    def apply(self, change: Change, *, actor: str) -> None:
        Qualification(profile=self.profile, agent=self.agent, basis=self.basis).save()
        change.record(kinds.QUALIFIED, actor=actor, subject=self.agent, **self.model_dump(exclude={"agent"}))


class DisqualifyProfile(_OfAgent, action="disqualify_profile"):
    profile: str

    def check(self, change: Change) -> None:
        if not Qualification.objects.filter(profile=self.profile, agent=self.agent):
            raise conflict("That profile is not qualified.")

    def narrows(self, change: Change) -> bool:
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        Qualification.objects.filter(profile=self.profile).delete()
        change.record(kinds.DISQUALIFIED, actor=actor, subject=self.agent, profile=self.profile)
