"""Erasure, retention, legal hold and read-only tokens, under dual control."""

from typing import Annotated, Literal

from django.template.defaultfilters import pluralize
from pydantic import AfterValidator, Field

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, Edit, conflict
from approvals.core import exceptions
from approvals.identity.directory import Directory
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE
from approvals.oversight import holds, readers, retention
from approvals.oversight.erasure import mentions, people, proposals
from approvals.oversight.erasure.eraser import ORDER, Eraser
from approvals.oversight.models import Reader
from approvals.policy.facts import Snapshot
from approvals.proposals import access
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import canonical
from audit.proof.canonical import JSON

Reason = Annotated[str, Field(min_length=1, max_length=500)]


def id_in(given: str) -> str:
    """People paste the address of a proposal as readily as its id."""
    return given.strip().rpartition("/proposals/")[2].partition("/")[0]


IdOrLink = Annotated[str, AfterValidator(id_in)]


class _RecordsChange(ConsoleChange):
    roles = (COMPLIANCE, ADMINISTRATOR)


class _Erasure(_RecordsChange):
    signed_alone = True

    reason: Reason
    texts: list[str] = []  # the keys of the mentions that were chosen to go too

    def _mentions(self, tx: ProposalTransaction) -> list[mentions.Mention]:
        raise NotImplementedError

    def _erase(self, eraser: Eraser) -> None:
        raise NotImplementedError

    def _chosen(self, tx: ProposalTransaction) -> list[mentions.Mention]:
        return mentions.chosen(self._mentions(tx), self.texts) if self.texts else []

    def _and_texts(self) -> str:
        count = len(set(self.texts))
        return f", and {count} chosen text{pluralize(count)}" if count else ""

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        eraser = Eraser(tx)
        mentions.erase(eraser, self._chosen(tx))
        self._erase(eraser)
        eraser.finish(actor=actor, ground=ORDER)


class EraseProposal(_Erasure, action="erase_proposal"):
    proposal: IdOrLink

    def summary(self, directory: Directory) -> str:
        return f"Erase the content of proposal {self.proposal}{self._and_texts()}"

    def check(self, tx: ProposalTransaction) -> None:
        proposals.check(tx.contents, self.proposal)
        self._chosen(tx)

    def _mentions(self, tx: ProposalTransaction) -> list[mentions.Mention]:
        return mentions.of_proposal(tx.contents, self.proposal)

    def _erase(self, eraser: Eraser) -> None:
        proposals.erase(eraser, [self.proposal], until=eraser.tx.now)


class ErasePerson(_Erasure, action="erase_person"):
    person: str

    def summary(self, directory: Directory) -> str:
        return f"Erase the name, address and comments of {self.person}{self._and_texts()}"

    def check(self, tx: ProposalTransaction) -> None:
        person = tx.directory.person(self.person)
        if people.name_pattern(person).search(self.reason):
            raise conflict("The reason stays on the record, so leave this person's name and address out of it.")
        people.check(tx.contents, person)
        self._chosen(tx)

    def _mentions(self, tx: ProposalTransaction) -> list[mentions.Mention]:
        return mentions.of_person(tx.contents, tx.directory.person(self.person))

    def _erase(self, eraser: Eraser) -> None:
        people.erase(eraser, eraser.tx.directory.person(self.person))


class SetRetention(_RecordsChange, Edit, action="set_retention"):
    signed_alone = True

    days: Annotated[int, Field(ge=1, le=36500)] | None = None  # absent: keep everything

    def summary(self, directory: Directory) -> str:
        return f"Set retention: {retention.describe(self.days)}"

    def check(self, tx: ProposalTransaction) -> None:
        if self.days == retention.days():
            raise conflict(f"Retention is set to {retention.describe(self.days)} already.")

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON:
        return {"days": retention.days()}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        retention.set_days(tx, self.days, actor=actor)


class PlaceHold(_RecordsChange, action="place_hold"):
    covers: IdOrLink
    reason: Reason

    def check(self, tx: ProposalTransaction) -> None:
        holds.check_subject(tx.directory, self.covers)

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        holds.place(tx, self.covers, actor=actor, reason=self.reason)


class LiftHold(_RecordsChange, action="lift_hold"):
    signed_alone = True

    hold: str
    covers: str
    reason: Reason | None = None  # absent only where an earlier release proposed it

    def summary(self, directory: Directory) -> str:
        # A proposal's own summary can be erased, so it is not copied into this one.
        covered = "one proposal" if access.is_id(self.covers) else directory.name_of(self.covers)
        return f"Lift the legal hold on {covered}"

    def check(self, tx: ProposalTransaction) -> None:
        if holds.find(self.hold).covers != self.covers:
            raise conflict("There is no such hold in force.")
        if not self.reason and not self._proposal_id:
            raise exceptions.InvalidInput((("reason",), "Say why the hold is no longer needed."))

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        holds.lift(tx, self.hold, actor=actor)


class AddReader(_RecordsChange, action="add_reader"):
    derived = ("digest",)

    name: Name
    scope: Literal["feed", "witness"]
    digest: str = Field(pattern=canonical.DIGEST_PATTERN)

    def summary(self, directory: Directory) -> str:
        return f"Let {self.name} {'read the whole log' if self.scope == 'feed' else 'report as a witness'}"

    def check(self, tx: ProposalTransaction) -> None:
        if Reader.objects.filter(digest=self.digest).exists():
            raise conflict("That token was issued before.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        readers.add(tx, actor=actor, **self.model_dump())


class RevokeReader(_RecordsChange, action="revoke_reader"):
    reader: str

    def check(self, tx: ProposalTransaction) -> None:
        if not Reader.objects.filter(id=self.reader, revoked_at=None).exists():
            raise conflict("That token has ended already.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        readers.revoke(tx, self.reader, actor=actor)
