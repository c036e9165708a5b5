"""Adds people, and grants and revokes their roles."""

import secrets
from collections.abc import Iterable

from approvals.identity.authority import Amendment
from approvals.identity.models import Grant, Person
from audit.proof import kinds


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(8)}"


def add(log: Amendment, *, actor: str, name: str, email: str = "", roles: Iterable[str]) -> Person:
    person = Person.objects.create(id=new_id("person"), name=name, email=email)
    log.record(kinds.PERSON_ADDED, actor=actor, subject=person.id, name=name, email=email)
    set_roles(log, person.id, roles, actor=actor)
    return person


def set_roles(log: Amendment, person: str, roles: Iterable[str], *, actor: str) -> None:
    wanted = {implied for role in roles for implied in (role, role.partition(":")[0])}
    for grant in Grant.objects.filter(person=person, revoked_at=None):
        if grant.role in wanted and grant.is_intact():
            wanted.remove(grant.role)
        else:
            grant.revoked_at = log.now
            grant.save()
            log.record(kinds.ROLE_REVOKED, actor=actor, subject=person, role=grant.role)
    for role in sorted(wanted):
        Grant.objects.create(id=new_id("role"), person_id=person, role=role, added_at=log.now)
        log.record(kinds.ROLE_GRANTED, actor=actor, subject=person, role=role)
