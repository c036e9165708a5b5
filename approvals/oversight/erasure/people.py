"""What erasing a person removes: their name, address and comments. Their id, roles and public keys stay."""

import re
from collections.abc import Callable, Iterator

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from approvals.control.base import conflict
from approvals.control.people import AddPerson, CorrectPerson, already_here
from approvals.identity.directory import Member
from approvals.identity.models import Person
from approvals.intake.models import Revision
from approvals.oversight import holds
from approvals.oversight.erasure import proposals
from approvals.oversight.erasure.eraser import REFUSALS, Eraser, entries_with_bodies, whole_words
from approvals.policy.payees import name_key
from approvals.proposals.models import CONSOLE, Proposal
from approvals.review.models import Decision
from audit import timeline
from audit.content import ERASED, Contents
from audit.models import Entry
from audit.proof import formats, kinds
from audit.proof.canonical import JSON
from audit.proof.targets import PERMISSION

NAMING = (kinds.PERSON_ADDED.name, kinds.PERSON_CORRECTED.name)
STILL_OPEN = "A change to the console that has this name is still open. Decide it first."


def placeholder_name(person: str) -> str:
    return f"Erased person {person[-6:]}"


def is_erased(person: Member) -> bool:
    return person.name == placeholder_name(person.id)


def _names_and_addresses(entries: QuerySet[Entry]) -> set[tuple[str, str]]:
    events = timeline.events_of(entries.filter(kind__in=NAMING))
    return {(event.body["name"], event.body["email"]) for event in events if event.body}


def known_as(person: Member) -> set[tuple[str, str]]:
    """Each name and address that they have had."""
    return _names_and_addresses(Entry.objects.filter(subject=person.id)) | {(person.name, person.email)}


def name_pattern(person: Member) -> re.Pattern[str]:
    phrases = {phrase for pair in known_as(person) for phrase in pair if phrase}
    return whole_words(sorted(phrases, key=len, reverse=True))


def check(contents: Contents, person: Member) -> None:
    """Refuses unless all that is linked to the person can go."""
    if person.roles:
        raise conflict("This person still has a role. Remove them first.")
    if is_erased(person):
        raise conflict("This person is erased already.")
    added = additions(contents, person)
    if holds.held([person.id, *(proposal.id for proposal in (*added, *changes_about(contents, person)))]):
        raise conflict(proposals.HELD)
    if holds.in_force() and holds.held(entry["subject"] for entry in _refusals_to_add_again(person)):
        raise conflict(proposals.HELD)
    if not all(proposal.is_final for proposal in added):
        raise conflict(STILL_OPEN)


def erase(eraser: Eraser, person: Member) -> None:
    tx, pattern = eraser.tx, name_pattern(person)
    labels = [f"{name} ({email})" for name, email in known_as(person)]  # as namesakes are shown
    eraser.people.add(person.id)
    proposals.add_proposals(eraser, [proposal.id for proposal in additions(tx.contents, person)])
    for raw in Entry.objects.filter(subject=person.id, kind__in=NAMING).values_list("raw", flat=True):
        eraser.add(orjson.loads(raw)["body"], formats.BODY, about=person.id)
    _erase_comments(eraser, person)
    for id, digest in notes(person):
        eraser.add(digest, formats.BODY, about=id)

    about = {proposal.id for proposal in changes_about(tx.contents, person)} - eraser.proposals
    for proposal in tx.lock(about).values():
        label = next((re.compile(re.escape(each)) for each in labels if each in proposal.summary), pattern)
        tx.edit(proposal, summary=label.sub(placeholder_name(person.id), proposal.summary, count=1))
        Revision.objects.filter(proposal=proposal).update(summary=proposal.summary)
    for entry, body in entries_with_bodies(REFUSALS, tx.now):
        if entry["subject"] in about and pattern.search(body["detail"]):
            eraser.add(entry["body"], formats.BODY, about=entry["subject"])
    for entry in _refusals_to_add_again(person):
        eraser.add(entry["body"], formats.BODY, about=entry["subject"])
    Person(id=person.id, name=placeholder_name(person.id), email="").save()


def console_changes(contents: Contents) -> Iterator[tuple[Proposal, JSON]]:
    """Each that is not erased, with its parameters."""
    changes = Proposal.objects.filter(executor=CONSOLE).exclude(action=PERMISSION)
    contents.fetch(proposal.fingerprint for proposal in changes)
    for proposal in changes:
        if proposal.fingerprint in contents.found:
            yield proposal, contents.json(proposal.fingerprint, of=proposal.id)["parameters"]


def additions(contents: Contents, person: Member) -> list[Proposal]:
    """Proposals to add or correct them. The former have no id, and are linked by a name or address."""
    own = known_as(person)
    of_others = _names_and_addresses(Entry.objects.exclude(subject=person.id)) - own
    names, addresses = {name_key(name) for name, _ in own}, {email.lower() for _, email in own if email}

    def is_theirs(name: str, email: str) -> bool:
        return (name, email) not in of_others and (name_key(name) in names or email.lower() in addresses)

    return [
        proposal
        for proposal, given in console_changes(contents)
        if (proposal.action == AddPerson.action and is_theirs(given["name"], given["email"]))
        or (proposal.action == CorrectPerson.action and given["person"] == person.id)
    ]


def changes_about(contents: Contents, person: Member) -> list[Proposal]:
    """The console wrote the person's name into their summaries."""
    naming = ("person", "stand_in", "covers")
    return [each for each, given in console_changes(contents) if person.id in map(given.get, naming)]


def comments(person: Member) -> list[tuple[str, str]]:
    """Proposal and digest of each that they wrote."""
    return list(Decision.objects.filter(person=person.id).exclude(comment="").values_list("proposal", "comment"))


def notes(person: Member) -> list[tuple[str, str]]:
    raws = Entry.objects.filter(kind=kinds.NOTE_WRITTEN.name, actor=person.id).values_list("raw", flat=True)
    return [(entry["subject"], entry["body"]) for entry in map(orjson.loads, raws)]


def refusal_matcher(person: Member) -> Callable[[str], bool]:
    """Tells whether a text is the console's refusal to add this person again."""
    endings = tuple(f": {already_here(name)}" for name, _ in known_as(person))
    return lambda detail: f": {detail}".endswith(endings)


def _refusals_to_add_again(person: Member) -> list[JSON]:
    matches = refusal_matcher(person)
    return [entry for entry, body in entries_with_bodies(REFUSALS, timezone.now()) if matches(body["detail"])]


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
