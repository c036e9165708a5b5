"""What taking away a passkey or a role would lock people out of. It is never refused: a stolen key has to go."""

from django.utils.translation import gettext as _

from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR


def of_revoking_passkey(directory: Directory, person: Member, *, actor: str) -> list[str]:
    """Warnings for whoever is about to revoke one of this person's passkeys."""
    if len(person.passkeys) != 1:
        return []
    if person.id == actor:
        warning = _("This is your only passkey. You will be signed out, and need a new invitation to come back.")
    else:
        warning = _("This is their only passkey. They will need a new invitation to sign in.")
    return [warning, *of_losing_administrator(directory, person, actor=actor)]


def of_revoking_role(directory: Directory, person: Member, role: str, *, actor: str) -> list[str]:
    if all(role in (held, held.partition(":")[0]) for held in person.roles):
        return of_removing(directory, person, actor=actor)
    warnings = [_("This is your own role, and you cannot give it back by yourself.")] if person.id == actor else []
    return warnings + (of_losing_administrator(directory, person, actor=actor) if role == ADMINISTRATOR else [])


def of_removing(directory: Directory, person: Member, *, actor: str) -> list[str]:
    own = _("You are removing yourself. You will be signed out, and cannot come back by yourself.")
    return ([own] if person.id == actor else []) + of_losing_administrator(directory, person, actor=actor)


def of_losing_administrator(directory: Directory, person: Member, *, actor: str) -> list[str]:
    able = {each.id for each in directory.people.values() if ADMINISTRATOR in each.roles and each.passkeys}
    if person.id not in able or len(able) > 2:
        return []
    if len(able) == 1:
        return [_("No administrator will be left. Only the server's operator can then bring one in.")]
    who = (
        _("Only one administrator will be left.") if person.id == actor else _("This is the only other administrator.")
    )
    return [who, _("No change that needs two administrators can be made until there is a second again.")]
