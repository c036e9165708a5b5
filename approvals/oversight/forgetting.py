"""What erasing a person removes: their name, address and comments. Their id, roles and public keys stay."""

import re
from collections import defaultdict

import orjson

from approvals.control.base import conflict
from approvals.control.money import SetPayee
from approvals.control.people import AddPerson
from approvals.control.rules import AdoptPolicy
from approvals.identity.models import Freeze, Person
from approvals.identity.roster import Member
from approvals.intake.models import Revision
from approvals.oversight import erasure, holds, shredder
from approvals.oversight.models import Hold, Reader
from approvals.oversight.shredder import Shredder
from approvals.proposals.change import Change
from approvals.proposals.models import CONSOLE, Proposal
from approvals.review.models import Decision
from audit.content import ERASED
from audit.models import Entry
from audit.proof import formats, kinds
from audit.seals import intact

_FREE_TEXT = {"detail", "cause", "reason", "name", "filters"}
_OF_OTHERS = {kinds.PERSON_ADDED.name, kinds.PAYEE_SET.name, kinds.AGENT_SET.name}


def is_erased(person: Member) -> bool:
    return person.name == _stand_in(person.id)


def check(change: Change, id: str) -> None:
    person = change.roster.person(id)
    if person.roles:
        raise conflict("This person still has a role. Remove them first.")
    if is_erased(person):
        raise conflict("This person is erased already.")
    naming = _changes_naming(change, id)
    if holds.held([id, *(proposal.id for proposal in naming)]):
        raise conflict(erasure.HELD)
    if not all(proposal.is_final for proposal in naming):
        raise conflict("A change to the console that names this person is still open. Decide it first.")


def name_pattern(change: Change, id: str) -> re.Pattern[str]:
    person = change.roster.person(id)
    return shredder.mentioning([phrase for phrase in (person.name, person.email) if phrase])


def erase(change: Change, id: str, *, actor: str) -> None:
    shred, pattern, stand_in = Shredder(change), name_pattern(change, id), _stand_in(id)
    shred.people.add(id)
    erasure.shred_proposals(shred, [proposal.id for proposal in _changes_naming(change, id)])
    for raw in Entry.objects.filter(subject=id, kind=kinds.PERSON_ADDED.name).values_list("raw", flat=True):
        shred.doom(orjson.loads(raw)["body"], formats.BODY, about=id)
    worded = [name for name, kind in kinds.KINDS.items() if kind.keys & _FREE_TEXT and name not in _OF_OTHERS]
    quoting = shred.doom_mentions(pattern, worded, change.now)
    comments = _comments_of(shred, id, pattern)

    named = [p.id for p in Proposal.objects.filter(executor=CONSOLE) if _is_about(shred, p, id)]
    for proposal in change.lock({*named, *quoting, *comments} - shred.proposals).values():
        cause = ERASED if proposal.cause in comments.get(proposal.id, ()) else pattern.sub(stand_in, proposal.cause)
        change.edit(proposal, cause=cause)
        if proposal.id in named:
            change.edit(proposal, summary=pattern.sub(stand_in, proposal.summary))
            Revision.objects.filter(proposal=proposal).update(summary=proposal.summary)
    for model, field in ((Freeze, "reason"), (Hold, "reason"), (Reader, "name")):
        for row in intact(model.objects.all()):
            if pattern.search(getattr(row, field)):
                setattr(row, field, pattern.sub(stand_in, getattr(row, field)))
                row.save()
    Person(id=id, name=stand_in, email="").save()
    shred.finish(actor=actor, ground=shredder.ORDER)


def _stand_in(person: str) -> str:
    return f"Erased person {person[-6:]}"


def _is_about(shred: Shredder, change: Proposal, person: str) -> bool:
    return person in shred.read(change.fingerprint).get("parameters", {}).values()


def _changes_naming(change: Change, id: str) -> list[Proposal]:
    """A policy and the payee register have their own copy of what these two propose, and it stays in force."""
    person, pattern = change.roster.person(id), name_pattern(change, id)
    changes = Proposal.objects.filter(executor=CONSOLE).exclude(action__in=[AdoptPolicy.action, SetPayee.action])
    change.contents.fetch(proposal.fingerprint for proposal in changes)
    naming = []
    for proposal in changes:
        if proposal.fingerprint in change.contents.found:
            given = change.contents.json(proposal.fingerprint, of=proposal.id)["parameters"]
            if proposal.action != AddPerson.action:
                names = shredder.mentions(given, pattern)
            else:
                names = given["name"] == person.name or bool(person.email and given["email"] == person.email)
            if names:
                naming.append(proposal)
    return naming


def _comments_of(shred: Shredder, person: str, pattern: re.Pattern[str]) -> dict[str, set[str]]:
    """Dooms the comments by or about a person, and returns their texts by proposal."""
    decisions = list(Decision.objects.exclude(comment="").values_list("proposal", "person", "comment"))
    shred.change.contents.fetch(comment for _, _, comment in decisions)
    held = holds.held(proposal for proposal, _, _ in decisions)
    kept = {comment for proposal, _, comment in decisions if proposal in held}
    texts = defaultdict(set)
    for proposal, author, comment in decisions:
        text = shred.read(comment)["text"]
        if comment not in kept and (author == person or pattern.search(text)):
            shred.doom(comment, formats.COMMENT, about=proposal)
            texts[proposal].add(text)
    return texts
