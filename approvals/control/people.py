"""Changes to people and their roles."""

import re
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from approvals.actions.fields import Name, parse_day
from approvals.control.base import ConsoleChange, Edit, conflict
from approvals.identity import invitations, passkeys, people, stand_ins
from approvals.identity.directory import Directory, Member
from approvals.identity.models import REVIEWER, ROLES, Person
from approvals.policy import payees, schema
from approvals.policy.facts import Snapshot
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.proof.canonical import JSON


def _role(given: str) -> str:
    kind, colon, group = given.lower().partition(":")
    group = group.strip()
    if colon and kind == REVIEWER and re.fullmatch(schema.NAME_PATTERN, group) and group != schema.ANY_REVIEWER:
        return f"{REVIEWER}:{group}"
    if colon or kind not in ROLES:
        raise ValueError(f"A role is one of {', '.join(ROLES)}, or a group of reviewers such as {REVIEWER}:finance")
    return kind


Role = Annotated[str, AfterValidator(_role)]
Email = Annotated[str, Field(max_length=254, pattern=r"^([^@\s\x00-\x1f]+@[^@\s\x00-\x1f]+)?$")]
Day = Annotated[date, BeforeValidator(parse_day), Field(lt=date(2200, 1, 1))]


def already_here(name: str) -> str:
    """Erasure finds the name in old refusals by this sentence, so it must not change."""
    return f"{name} has that name or address. One person must not be here twice."


def _check_unique(name: str, email: str, *, but: str = "") -> None:
    """No two share an address, and a namesake needs one to be told apart."""
    for person in Person.objects.exclude(id=but):
        if person.email.lower() == email.lower() if email else payees.name_key(person.name) == payees.name_key(name):
            raise conflict(already_here(person.name))


def _check_not_past(tx: ProposalTransaction, last_day: date | None) -> None:
    if last_day and people.end_of(last_day) <= tx.now:
        raise conflict("The last day has passed already.")


def _until(last_day: date | None) -> str:
    return f" until {last_day}" if last_day else ""


class AddPerson(ConsoleChange, action="add_person"):
    name: Name
    email: Email = ""
    role: Role
    last_day: Day | None = None

    def summary(self, directory: Directory) -> str:
        return f"Add {self.name} as {self.role}{_until(self.last_day)}"

    def check(self, tx: ProposalTransaction) -> None:
        _check_not_past(tx, self.last_day)
        _check_unique(self.name, self.email)

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        person = people.add(tx, actor=actor, name=self.name, email=self.email, roles=[self.role])
        if self.last_day:
            people.limit_role(tx, person.id, self.role.partition(":")[0], people.end_of(self.last_day), actor=actor)


class CorrectPerson(Edit, action="correct_person"):
    """It takes a second person, as single sign-on and invitations go by the address."""

    person: str
    name: Name
    email: Email = ""

    def summary(self, directory: Directory) -> str:
        return f"Correct the name or address of {directory.name_of(self.person)}"

    def may_request(self, person: Member) -> bool:
        return (person.id == self.person and bool(person.roles)) or super().may_request(person)

    def check(self, tx: ProposalTransaction) -> None:
        if not tx.directory.person(self.person).roles:
            raise conflict("This person was removed. Give them a role first.")
        if self.replaces(tx) == {"name": self.name, "email": self.email}:
            raise conflict("That is their name and address already.")
        _check_unique(self.name, self.email, but=self.person)

    def replaces(self, tx: ProposalTransaction | Snapshot) -> JSON:
        person = tx.directory.person(self.person)
        return {"name": person.name, "email": person.email}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.correct(tx, self.person, actor=actor, name=self.name, email=self.email)


class GrantRole(ConsoleChange, action="grant_role"):
    person: str
    role: Role
    last_day: Day | None = None

    def summary(self, directory: Directory) -> str:
        return f"Give {directory.name_of(self.person)} the role {self.role}{_until(self.last_day)}"

    def check(self, tx: ProposalTransaction) -> None:
        _check_not_past(tx, self.last_day)
        person = tx.directory.person(self.person)
        if self.role in person.roles and not self._outlasts(person, self.role):
            raise conflict("They have that role already.")
        if (kind := self.role.partition(":")[0]) != self.role and self._outlasts(person, kind):
            raise conflict(f"Their role {kind} ends sooner than this group would. Give them that for longer first.")

    def _outlasts(self, person: Member, role: str) -> bool:
        end = person.role_ends.get(role)
        return end is not None and (not self.last_day or people.end_of(self.last_day) > end)

    def replaces(self, tx: ProposalTransaction) -> JSON:
        # Being removed in between must count, and so this is not only about the one role.
        return {"has_a_role": bool(tx.directory.person(self.person).roles)}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.revoke_ended_roles(tx)
        held, kind = tx.directory.person(self.person).roles, self.role.partition(":")[0]
        if self.role in held:
            end = people.end_of(self.last_day) if self.last_day else None
            people.extend_role(tx, self.person, self.role, end, actor=actor)
            return
        people.set_roles(tx, self.person, [*held, self.role], actor=actor)
        if self.last_day:  # someone who became a reviewer only for this group does not stay one
            ending = self.role if kind in held else kind
            people.limit_role(tx, self.person, ending, people.end_of(self.last_day), actor=actor)


class _PersonRestriction(ConsoleChange):
    person: str

    def check(self, tx: ProposalTransaction) -> None:
        tx.directory.person(self.person)

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True


class RevokeRole(_PersonRestriction, action="revoke_role"):
    role: Role

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        held = tx.directory.person(self.person).roles
        kept = [role for role in held if self.role not in (role, role.partition(":")[0])]
        people.set_roles(tx, self.person, kept, actor=actor)
        authorize.recount_signatures(tx)


class LimitRole(_PersonRestriction, action="limit_role"):
    role: Role
    last_day: Day

    def check(self, tx: ProposalTransaction) -> None:
        _check_not_past(tx, self.last_day)
        person = tx.directory.person(self.person)
        if self.role not in person.roles:
            raise conflict("They do not have that role.")
        if (end := person.role_ends.get(self.role)) and end < people.end_of(self.last_day):
            raise conflict("That role ends sooner already. To make it last longer, give it again.")

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.limit_role(tx, self.person, self.role, people.end_of(self.last_day), actor=actor)


class RemovePerson(_PersonRestriction, action="remove_person"):
    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.set_roles(tx, self.person, [], actor=actor)
        invitations.cancel(tx, self.person, actor=actor)
        for stand_in in tx.directory.stand_ins:
            if self.person in (stand_in.person_id, stand_in.absent_id):
                stand_ins.end(tx, stand_in.id, actor=actor)
        for passkey in tx.directory.person(self.person).passkeys:
            passkeys.revoke(tx, passkey, actor=actor)
        authorize.recount_signatures(tx)
