"""Naming a stand-in for an absence, and ending that."""

from approvals.control.base import ConsoleChange, conflict
from approvals.control.people import Day, Role
from approvals.identity import people, stand_ins, time_zone
from approvals.identity.directory import Directory, Member
from approvals.identity.models import REVIEWER
from approvals.notifications.models import Absence
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize


def groups_of(person: Member) -> list[str]:
    return sorted(role for role in person.roles if role.startswith(f"{REVIEWER}:"))


class NameStandIn(ConsoleChange, action="name_stand_in"):
    person: str  # who is away
    stand_in: str
    groups: list[Role] = []
    first_day: Day
    last_day: Day

    def summary(self, directory: Directory) -> str:
        names = f"{directory.name_of(self.stand_in)} stand in for {directory.name_of(self.person)}"
        return f"Let {names} from {self.first_day} to {self.last_day}"

    def may_request(self, person: Member) -> bool:
        return person.id == self.person and bool(person.roles)

    def accountable_person(self, proposer: str) -> str:
        return self.stand_in

    def check(self, tx: ProposalTransaction) -> None:
        directory = tx.directory
        if self.stand_in == self.person or REVIEWER not in directory.person(self.stand_in).roles:
            raise conflict("A stand-in must be another reviewer.")
        if not self.groups or not set(self.groups) <= set(groups_of(directory.person(self.person))):
            raise conflict("Choose at least one group, from those that the absent person is in.")
        away = Absence.objects.filter(person=self.person, first_day__lte=self.first_day, last_day__gte=self.last_day)
        if not away.exists() or self.last_day < max(self.first_day, time_zone.today()):
            raise conflict("A stand-in's days must be among the days of the absence, and not have passed.")
        if any(each.absent_id == self.person for each in directory.stand_ins):
            raise conflict("This absence has a stand-in already. End that first.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        start, end = people.start_of(self.first_day), people.end_of(self.last_day)
        stand_ins.add(tx, self.stand_in, self.person, sorted(set(self.groups)), start, end, actor=actor)


class EndStandIn(ConsoleChange, action="end_stand_in"):
    person: str  # who is away

    def may_request(self, person: Member) -> bool:
        return self.person == person.id or super().may_request(person)

    def check(self, tx: ProposalTransaction) -> None:
        if not any(each.absent_id == self.person for each in tx.directory.stand_ins):
            raise conflict("Nobody stands in for this person.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        for each in tx.directory.stand_ins:
            if each.absent_id == self.person:
                stand_ins.end(tx, each.id, actor=actor)
        authorize.recount_signatures(tx)
