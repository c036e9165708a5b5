"""Adds people, and grants and revokes their roles."""

import secrets
from collections.abc import Iterable

from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Grant, Person
from audit.proof import kinds


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(8)}"


def add(tx: AuthorityTransaction, *, actor: str, name: str, email: str = "", roles: Iterable[str]) -> Person:
    person = Person.objects.create(id=new_id("person"), name=name, email=email)
    tx.record(kinds.PERSON_ADDED, actor=actor, subject=person.id, name=name, email=email)
    set_roles(tx, person.id, roles, actor=actor)
    return person


def set_roles(tx: AuthorityTransaction, person: str, roles: Iterable[str], *, actor: str) -> None:
    # A role such as "reviewer:legal" implies "reviewer".
    to_grant = {implied for role in roles for implied in (role, role.partition(":")[0])}
    for grant in Grant.objects.filter(person=person, revoked_at=None):
        if grant.role in to_grant and grant.is_intact():
            to_grant.remove(grant.role)
        else:
            grant.revoked_at = tx.now
            grant.save()
            tx.record(kinds.ROLE_REVOKED, actor=actor, subject=person, role=grant.role)
    for role in sorted(to_grant):
        Grant.objects.create(id=new_id("role"), person_id=person, role=role, added_at=tx.now)
        tx.record(kinds.ROLE_GRANTED, actor=actor, subject=person, role=role)
