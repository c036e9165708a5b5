"""What erasing a person removes: their name, address and comments. Their id, roles and public keys stay."""

import re
from collections.abc import Iterator

import orjson

from approvals.control.base import conflict
from approvals.control.people import AddPerson
from approvals.identity.directory import Member
from approvals.identity.models import Person
from approvals.intake.models import Revision
from approvals.oversight import holds
from approvals.oversight.erasure import eraser, proposals
from approvals.oversight.erasure.eraser import Eraser
from approvals.proposals.models import CONSOLE, Proposal
from approvals.review.models import Decision
from audit.content import ERASED, Contents
from audit.models import Entry
from audit.proof import formats, kinds
from audit.proof.canonical import JSON

STILL_OPEN = "A change to the console that names this person is still open. Decide it first."


def stand_in(person: str) -> str:
    return f"Erased person {person[-6:]}"


def is_erased(person: Member) -> bool:
    return person.name == stand_in(person.id)


def name_pattern(person: Member) -> re.Pattern[str]:
    return eraser.mentioning([phrase for phrase in (person.name, person.email) if phrase])


def check(contents: Contents, person: Member) -> None:
    """Refuses unless all that is linked to the person can go."""
    if person.roles:
        raise conflict("This person still has a role. Remove them first.")
    if is_erased(person):
        raise conflict("This person is erased already.")
    added = additions(contents, person)
    if holds.held([person.id, *(proposal.id for proposal in (*added, *changes_about(contents, person)))]):
        raise conflict(proposals.HELD)
    if not all(proposal.is_final for proposal in added):
        raise conflict(STILL_OPEN)


def erase(shred: Eraser, person: Member) -> None:
    change, pattern = shred.change, name_pattern(person)
    shred.people.add(person.id)
    proposals.add_proposals(shred, [proposal.id for proposal in additions(change.contents, person)])
    for raw in Entry.objects.filter(subject=person.id, kind=kinds.PERSON_ADDED.name).values_list("raw", flat=True):
        shred.add(orjson.loads(raw)["body"], formats.BODY, about=person.id)
    _erase_comments(shred, person)

    about = {proposal.id for proposal in changes_about(change.contents, person)} - shred.proposals
    for proposal in change.lock(about).values():
        change.edit(proposal, summary=pattern.sub(stand_in(person.id), proposal.summary, count=1))
        Revision.objects.filter(proposal=proposal).update(summary=proposal.summary)
    for entry, body in eraser.bodies(eraser.REFUSALS, change.now):
        quotes_summary = entry["subject"] in about and pattern.search(body["detail"])
        if quotes_summary or (is_refusal_to_add_again(body["detail"], person) and not holds.held([entry["subject"]])):
            shred.add(entry["body"], formats.BODY, about=entry["subject"])
    Person(id=person.id, name=stand_in(person.id), email="").save()


def console_changes(contents: Contents) -> Iterator[tuple[Proposal, JSON]]:
    """Each that is not erased, with its parameters."""
    changes = Proposal.objects.filter(executor=CONSOLE)
    contents.fetch(proposal.fingerprint for proposal in changes)
    for proposal in changes:
        if proposal.fingerprint in contents.found:
            yield proposal, contents.json(proposal.fingerprint, of=proposal.id)["parameters"]


def additions(contents: Contents, person: Member) -> list[Proposal]:
    """They come before the person has an id, and are linked by the name or address, which no two people share."""
    return [
        proposal
        for proposal, given in console_changes(contents)
        if proposal.action == AddPerson.action and AddPerson.is_same(person, given["name"], given["email"])
    ]


def changes_about(contents: Contents, person: Member) -> list[Proposal]:
    """The console wrote the person's name into their summaries."""
    return [proposal for proposal, given in console_changes(contents) if given.get("person") == person.id]


def comments(person: Member) -> list[tuple[str, str]]:
    """Proposal and digest of each that they wrote."""
    return list(Decision.objects.filter(person=person.id).exclude(comment="").values_list("proposal", "comment"))


def is_refusal_to_add_again(detail: str, person: Member) -> bool:
    return f": {detail}".endswith(f": {AddPerson.already_here(person.name)}")


def _erase_comments(shred: Eraser, person: Member) -> None:
    change, written = shred.change, comments(person)
    change.contents.fetch(digest for _, digest in written)
    proposals = change.lock({id for id, _ in written})
    for id, digest in written:
        if comment := shred.read(digest):
            shred.add(digest, formats.COMMENT, about=id)
            if proposals[id].cause == comment["text"]:
                change.edit(proposals[id], cause=ERASED)
    change.flush()
