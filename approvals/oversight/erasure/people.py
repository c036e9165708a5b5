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
from approvals.oversight.erasure import proposals
from approvals.oversight.erasure.eraser import REFUSALS, Eraser, entries_with_bodies, whole_words
from approvals.proposals.models import CONSOLE, Proposal
from approvals.review.models import Decision
from audit.content import ERASED, Contents
from audit.models import Entry
from audit.proof import formats, kinds
from audit.proof.canonical import JSON

STILL_OPEN = "A change to the console that names this person is still open. Decide it first."


def placeholder_name(person: str) -> str:
    return f"Erased person {person[-6:]}"


def is_erased(person: Member) -> bool:
    return person.name == placeholder_name(person.id)


def name_pattern(person: Member) -> re.Pattern[str]:
    return whole_words([phrase for phrase in (person.name, person.email) if phrase])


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


def erase(eraser: Eraser, person: Member) -> None:
    tx, pattern = eraser.tx, name_pattern(person)
    eraser.people.add(person.id)
    proposals.add_proposals(eraser, [proposal.id for proposal in additions(tx.contents, person)])
    for raw in Entry.objects.filter(subject=person.id, kind=kinds.PERSON_ADDED.name).values_list("raw", flat=True):
        eraser.add(orjson.loads(raw)["body"], formats.BODY, about=person.id)
    _erase_comments(eraser, person)

    about = {proposal.id for proposal in changes_about(tx.contents, person)} - eraser.proposals
    for proposal in tx.lock(about).values():
        tx.edit(proposal, summary=pattern.sub(placeholder_name(person.id), proposal.summary, count=1))
        Revision.objects.filter(proposal=proposal).update(summary=proposal.summary)
    for entry, body in entries_with_bodies(REFUSALS, tx.now):
        quotes_summary = entry["subject"] in about and pattern.search(body["detail"])
        if quotes_summary or (is_refusal_to_add_again(body["detail"], person) and not holds.held([entry["subject"]])):
            eraser.add(entry["body"], formats.BODY, about=entry["subject"])
    Person(id=person.id, name=placeholder_name(person.id), email="").save()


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


def _erase_comments(eraser: Eraser, person: Member) -> None:
    tx, written = eraser.tx, comments(person)
    tx.contents.fetch(digest for _, digest in written)
    proposals = tx.lock({id for id, _ in written})
    for id, digest in written:
        if comment := eraser.read(digest):
            eraser.add(digest, formats.COMMENT, about=id)
            if proposals[id].cause == comment["text"]:
                tx.edit(proposals[id], cause=ERASED)
    tx.flush()
