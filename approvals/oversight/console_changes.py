"""Erasure, retention, legal hold and read-only tokens, under dual control."""

from typing import Annotated, Literal

from django.template.defaultfilters import pluralize
from pydantic import AfterValidator, Field

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE
from approvals.identity.roster import Roster
from approvals.oversight import erasure, forgetting, holds, mentions, readers, retention, shredder
from approvals.oversight.models import Reader
from approvals.proposals import access
from approvals.proposals.change import Change
from audit.proof import canonical
from audit.proof.canonical import JSON

Reason = Annotated[str, Field(min_length=1, max_length=500)]


def id_in(given: str) -> str:
    """People paste the address of a proposal as readily as its id."""
    return given.strip().rpartition("/proposals/")[2].partition("/")[0]


IdOrLink = Annotated[str, AfterValidator(id_in)]


class _OfRecords(ConsoleChange):
    roles = (COMPLIANCE, ADMINISTRATOR)


class _Erasure(_OfRecords):
    reason: Reason
    texts: list[str] = []  # the keys of the mentions that were chosen to go too

    def _mentions(self, change: Change) -> list[mentions.Mention]:
        raise NotImplementedError

    def _erase(self, shred: shredder.Shredder) -> None:
        raise NotImplementedError

    def _chosen(self, change: Change) -> list[mentions.Mention]:
        return mentions.chosen(self._mentions(change), self.texts) if self.texts else []

    def _and_texts(self) -> str:
        count = len(set(self.texts))
        return f", and {count} chosen text{pluralize(count)}" if count else ""

    def apply(self, change: Change, *, actor: str) -> None:
        shred = shredder.Shredder(change)
        mentions.erase(shred, self._chosen(change))
        self._erase(shred)
        shred.finish(actor=actor, ground=shredder.ORDER)


class EraseProposal(_Erasure, action="erase_proposal"):
    proposal: IdOrLink

    def summary(self, roster: Roster) -> str:
        return f"Erase the content of proposal {self.proposal}{self._and_texts()}"

    def check(self, change: Change) -> None:
        erasure.check(change.contents, self.proposal)
        self._chosen(change)

    def _mentions(self, change: Change) -> list[mentions.Mention]:
        return mentions.of_proposal(change.contents, self.proposal)

    def _erase(self, shred: shredder.Shredder) -> None:
        erasure.erase(shred, [self.proposal], until=shred.change.now)


class ErasePerson(_Erasure, action="erase_person"):
    person: str

    def summary(self, roster: Roster) -> str:
        return f"Erase the name, address and comments of {self.person}{self._and_texts()}"

    def check(self, change: Change) -> None:
        person = change.roster.person(self.person)
        if forgetting.name_pattern(person).search(self.reason):
            raise conflict("The reason stays on the record, so leave this person's name and address out of it.")
        forgetting.check(change.contents, person)
        self._chosen(change)

    def _mentions(self, change: Change) -> list[mentions.Mention]:
        return mentions.of_person(change.contents, change.roster.person(self.person))

    def _erase(self, shred: shredder.Shredder) -> None:
        forgetting.erase(shred, shred.change.roster.person(self.person))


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
