"""What pages show of stand-ins."""

from approvals.identity.directory import Directory, Member
from approvals.identity.models import REVIEWER
from approvals.notifications.console_changes import groups_of
from audit.proof.canonical import JSON


def involving(person: str, directory: Directory) -> list[JSON]:
    return [
        {"row": each, "name": directory.name_of(each.person_id), "absent": directory.name_of(each.absent_id)}
        for each in directory.stand_ins
        if person in (each.person_id, each.absent_id)
    ]


def own_context(person: Member, directory: Directory) -> JSON:
    others = [each.id for each in directory.people.values() if REVIEWER in each.roles and each.id != person.id]
    return {
        "stand_ins": involving(person.id, directory),
        "has_stand_in": any(each.absent_id == person.id for each in directory.stand_ins),
        "groups": groups_of(person),
        "colleagues": [(id, directory.name_of(id)) for id in sorted(others, key=directory.name_of)],
    }
