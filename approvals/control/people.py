"""Changes to people and their roles."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from approvals.actions.fields import Name
from approvals.control.base import ConsoleChange, conflict
from approvals.identity import invitations, passkeys, people
from approvals.identity.directory import Directory, Member
from approvals.identity.models import REVIEWER, ROLES, Person
from approvals.policy import payees, schema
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


class AddPerson(ConsoleChange, action="add_person"):
    name: Name
    email: str = Field("", max_length=254, pattern=r"^([^@\s\x00-\x1f]+@[^@\s\x00-\x1f]+)?$")
    role: Role

    def summary(self, directory: Directory) -> str:
        return f"Add {self.name} as {self.role}"

    @staticmethod
    def is_same(person: Person | Member, name: str, email: str) -> bool:
        same_address = bool(email) and person.email.lower() == email.lower()
        return same_address or payees.name_key(person.name) == payees.name_key(name)

    @staticmethod
    def already_here(name: str) -> str:
        """Erasure finds the name in old refusals by this sentence, so it must not change."""
        return f"{name} has that name or address. One person must not be here twice."

    def check(self, tx: ProposalTransaction) -> None:
        for person in Person.objects.all():
            if self.is_same(person, self.name, self.email):
                raise conflict(self.already_here(person.name))

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.add(tx, actor=actor, name=self.name, email=self.email, roles=[self.role])


class GrantRole(ConsoleChange, action="grant_role"):
    person: str
    role: Role

    def summary(self, directory: Directory) -> str:
        return f"Give {directory.name_of(self.person)} the role {self.role}"

    def check(self, tx: ProposalTransaction) -> None:
        if self.role in tx.directory.person(self.person).roles:
            raise conflict("They have that role already.")

    def replaces(self, tx: ProposalTransaction) -> JSON:
        # Being removed in between must count, and so this is not only about the one role.
        return {"has_a_role": bool(tx.directory.person(self.person).roles)}

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.set_roles(tx, self.person, [*tx.directory.person(self.person).roles, self.role], actor=actor)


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


class RemovePerson(_PersonRestriction, action="remove_person"):
    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        people.set_roles(tx, self.person, [], actor=actor)
        invitations.cancel(tx, self.person, actor=actor)
        for passkey in tx.directory.person(self.person).passkeys:
            passkeys.revoke(tx, passkey, actor=actor)
        authorize.recount_signatures(tx)
