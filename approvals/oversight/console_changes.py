"""Erasure, retention, legal hold and read-only tokens, under dual control."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE
from approvals.identity.roster import Roster
from approvals.oversight import erasure, forgetting, holds, readers, retention, shredder
from approvals.oversight.models import Reader
from approvals.proposals import access
from approvals.proposals.change import Change
from audit.proof import canonical
from audit.proof.canonical import JSON

Reason = Annotated[str, Field(min_length=1, max_length=500)]
# People paste the address of a proposal as readily as its id.
IdOrLink = Annotated[str, AfterValidator(lambda given: given.rpartition("/proposals/")[2].partition("/")[0])]


class _OfRecords(ConsoleChange):
    roles = (COMPLIANCE, ADMINISTRATOR)


class EraseProposal(_OfRecords, action="erase_proposal"):
    proposal: IdOrLink
    reason: Reason

    def summary(self, roster: Roster) -> str:
        return f"Erase the content of proposal {self.proposal}"

    def check(self, change: Change) -> None:
        erasure.check(change, self.proposal)

    def apply(self, change: Change, *, actor: str) -> None:
        erasure.erase(change, [self.proposal], actor=actor, ground=shredder.ORDER, until=change.now)


class ErasePerson(_OfRecords, action="erase_person"):
    person: str
    reason: Reason

    def summary(self, roster: Roster) -> str:
        return f"Erase the name, address and comments of {self.person}"

    def check(self, change: Change) -> None:
        if forgetting.name_pattern(change, self.person).search(self.reason):
            raise conflict("The reason stays on the record, so leave this person's name and address out of it.")
        forgetting.check(change, self.person)

    def apply(self, change: Change, *, actor: str) -> None:
        forgetting.erase(change, self.person, actor=actor)


class SetRetention(_OfRecords, action="set_retention"):
    days: Annotated[int, Field(ge=1, le=36500)] | None = None  # absent: keep everything

    def summary(self, roster: Roster) -> str:
        return f"Set retention: {retention.describe(self.days)}"

    def check(self, change: Change) -> None:
        if self.days == retention.days():
            raise conflict(f"Retention is set to {retention.describe(self.days)} already.")

    def replaces(self, change: Change) -> JSON:
        return {"days": retention.days()}

    def apply(self, change: Change, *, actor: str) -> None:
        retention.set_days(change, self.days, actor=actor)


class PlaceHold(_OfRecords, action="place_hold"):
    covers: IdOrLink
    reason: Reason

    def check(self, change: Change) -> None:
        if self.covers not in (holds.EVERYTHING, *change.roster.people, *change.roster.agents):
            access.read(self.covers)

    def narrows(self, change: Change) -> bool:
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        holds.place(change, self.covers, actor=actor, reason=self.reason)


class LiftHold(_OfRecords, action="lift_hold"):
    hold: str
    covers: str

    def summary(self, roster: Roster) -> str:
        return f"Lift a legal hold on {self.covers}"

    def check(self, change: Change) -> None:
        if not any((hold.id, hold.covers) == (self.hold, self.covers) for hold in holds.in_force()):
            raise conflict("There is no such hold in force.")

    def apply(self, change: Change, *, actor: str) -> None:
        holds.lift(change, self.hold, actor=actor)


class AddReader(_OfRecords, action="add_reader"):
    derived = ("digest",)

    name: Name
    scope: Literal["feed", "witness"]
    digest: str = Field(pattern=canonical.DIGEST_PATTERN)

    def summary(self, roster: Roster) -> str:
        return f"Let {self.name} {'read the whole log' if self.scope == 'feed' else 'report as a witness'}"

    def check(self, change: Change) -> None:
        if Reader.objects.filter(digest=self.digest).exists():
            raise conflict("That token was issued before.")

    def apply(self, change: Change, *, actor: str) -> None:
        readers.add(change, actor=actor, **self.model_dump())


class RevokeReader(_OfRecords, action="revoke_reader"):
    reader: str

    def check(self, change: Change) -> None:
        if not Reader.objects.filter(id=self.reader, revoked_at=None).exists():
            raise conflict("That token has ended already.")

    def narrows(self, change: Change) -> bool:
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        readers.revoke(change, self.reader, actor=actor)
