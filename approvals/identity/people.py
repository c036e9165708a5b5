"""Adds people, and grants and revokes their roles."""

import secrets
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from approvals.identity import time_zone
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Grant, Person
from audit.proof import canonical, kinds
from audit.seals import intact


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(8)}"


def add(tx: AuthorityTransaction, *, actor: str, name: str, email: str = "", roles: Iterable[str]) -> Person:
    person = Person.objects.create(id=new_id("person"), name=name, email=email)
    tx.record(kinds.PERSON_ADDED, actor=actor, subject=person.id, name=name, email=email)
    set_roles(tx, person.id, roles, actor=actor)
    return person


def correct(tx: AuthorityTransaction, person: str, *, actor: str, name: str, email: str) -> None:
    Person(id=person, name=name, email=email).save()
    tx.record(kinds.PERSON_CORRECTED, actor=actor, subject=person, name=name, email=email)


def set_roles(tx: AuthorityTransaction, person: str, roles: Iterable[str], *, actor: str) -> None:
    # A role such as "reviewer:legal" implies "reviewer".
    to_grant = {implied for role in roles for implied in (role, role.partition(":")[0])}
    for grant in Grant.objects.filter(person=person, revoked_at=None):
        if grant.role in to_grant and grant.is_intact():
            to_grant.remove(grant.role)
        else:
            grant.revoked_at = min(tx.now, grant.ends_at or tx.now)
            grant.save()
            tx.record(kinds.ROLE_REVOKED, actor=actor, subject=person, role=grant.role)
    for role in sorted(to_grant):
        Grant.objects.create(id=new_id("role"), person_id=person, role=role, added_at=tx.now)
        tx.record(kinds.ROLE_GRANTED, actor=actor, subject=person, role=role)


def start_of(day: date) -> datetime:
    return time_zone.start_of(day, time_zone.current())


def end_of(day: date) -> datetime:
    return start_of(day + timedelta(days=1))


def last_day_before(end: datetime) -> date:
    return time_zone.day_of(end - timedelta(seconds=1), time_zone.current())


def extend_role(tx: AuthorityTransaction, person: str, role: str, ends_at: datetime | None, *, actor: str) -> None:
    """Without a break, so that what they have signed still counts."""
    _set_end(tx, Grant.objects.get(person=person, role=role, revoked_at=None), ends_at, actor=actor)


def _set_end(tx: AuthorityTransaction, grant: Grant, ends_at: datetime | None, *, actor: str) -> None:
    grant.check_seal()
    grant.ends_at = ends_at
    grant.save()
    kind, end = (
        (kinds.ROLE_LIMITED, {"ends_at": canonical.timestamp(ends_at)}) if ends_at else (kinds.ROLE_UNLIMITED, {})
    )
    tx.record(kind, actor=actor, subject=grant.person_id, role=grant.role, **end)


def limit_role(tx: AuthorityTransaction, person: str, role: str, ends_at: datetime, *, actor: str) -> None:
    """Brings its end forward, and never back. The groups of reviewers end with the role of reviewer."""
    for grant in intact(Grant.objects.filter(person=person, revoked_at=None)):
        if role in (grant.role, grant.role.partition(":")[0]) and not (grant.ends_at and grant.ends_at <= ends_at):
            _set_end(tx, grant, ends_at, actor=actor)


def revoke_ended_roles(tx: AuthorityTransaction) -> None:
    """They stopped counting at their end. This puts that on the record, and lets them be given again."""
    for grant in intact(Grant.objects.filter(revoked_at=None, ends_at__lte=tx.now)):
        grant.revoked_at = grant.ends_at
        grant.save()
        tx.record(kinds.ROLE_REVOKED, actor=kinds.CONSOLE, subject=grant.person_id, role=grant.role)
