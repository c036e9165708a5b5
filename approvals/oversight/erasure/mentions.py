"""Free text that may be about what is being erased. Matching words prove nothing, so a person chooses from it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from django.utils import timezone

from approvals.actions import accounts
from approvals.control.base import conflict
from approvals.control.payee_import import ImportPayees
from approvals.control.payees_and_budgets import SetPayee
from approvals.control.people import AddPerson, CorrectPerson
from approvals.control.policy import AdoptPolicy
from approvals.identity.directory import Member
from approvals.identity.models import Authoritative, Freeze, Token
from approvals.oversight import holds, search_terms
from approvals.oversight.erasure import people, proposals, suppliers
from approvals.oversight.erasure.eraser import REFUSALS, Eraser, entries_with_bodies, whole_words
from approvals.oversight.models import Hold, Reader
from approvals.persona.models import Qualification, RegisterEntry
from approvals.policy import payees
from approvals.policy.models import Payee
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit import keys
from audit.content import ERASED, Contents
from audit.proof import formats, kinds, log_verifier
from audit.seals import intact

_STILL_REGISTERED = "This supplier is still in the payee register. Retire it first."
_MIN_QUOTE_LENGTH = 6
_FREE_TEXT = {"detail", "cause", "reason", "name", "filters", "basis", "evaluated_for", "autonomy", "never", "note"}
# These name a person, a payee, an agent or a file in its own right.
_NAMING_OTHERS = {
    kind.name for kind in (kinds.PERSON_ADDED, kinds.PERSON_CORRECTED, kinds.PAYEE_SET, kinds.AGENT_SET, kinds.UPLOADED)
}
_KEEPING_A_COPY = {change.action for change in (AdoptPolicy, SetPayee, ImportPayees, AddPerson, CorrectPerson)}
_SETTINGS: dict[type[Authoritative], tuple[str, ...]] = {
    Freeze: ("reason",),
    Hold: ("reason",),
    Reader: ("name",),
    Token: ("label",),
    Qualification: ("basis",),
    RegisterEntry: ("evaluated_for", "autonomy", "never"),
}


class Place(NamedTuple):
    kind: str
    subject: str  # what a legal hold would have to cover
    erase: Callable[[Eraser], object]
    why_kept: str = ""


@dataclass
class Mention:
    """One text, wherever it is stored."""

    text: str
    places: list[Place] = field(default_factory=list)
    why_kept: str = ""  # why it cannot be erased now

    @property
    def key(self) -> str:
        """Keyed, because it stays on the record in the order to erase."""
        return keys.stable_id("mention", self.text)[:32]

    @property
    def kinds(self) -> list[str]:
        return sorted({place.kind for place in self.places})


def of_proposal(contents: Contents, id: str) -> list[Mention]:
    """Its supplier, and refusals and export filters that quote its summary, payment or an attachment's name."""
    quotes = proposals.quotes(contents, id)
    pattern = whole_words({quote for quote in quotes if len(quote) >= _MIN_QUOTE_LENGTH})
    found = [
        *_in_entries(pattern, [kinds.EXPORTED.name, *REFUSALS]),
        *_in_register(contents, proposals.payee_accounts(contents, id)),
    ]
    return _grouped(found, leaving_out={id, *proposals.dependents(contents, [id])})


def of_person(contents: Contents, person: Member) -> list[Mention]:
    pattern = people.name_pattern(person)
    with_free_text = (
        {name for name, kind in kinds.KINDS.items() if kind.keys & _FREE_TEXT} - _NAMING_OTHERS - log_verifier.ESSENTIAL
    )
    namesakes = Payee.objects.filter(name_key__in=[payees.name_key(name) for name, _ in people.known_as(person)])
    found = [
        *_in_register(contents, {payee.iban for payee in namesakes}),
        *_in_entries(pattern, with_free_text),
        *_in_comments(contents, pattern, person.id),
        *_in_changes(contents, pattern),
        *_in_settings(pattern, people.placeholder_name(person.id)),
    ]
    is_refusal_to_add_again = people.refusal_matcher(person)
    found = [(text, place) for text, place in found if not is_refusal_to_add_again(text)]
    return _grouped(found, leaving_out={each.id for each in people.additions(contents, person)})


def chosen(mentions: Iterable[Mention], chosen_keys: Collection[str]) -> list[Mention]:
    """Refuses unless every one can be erased now."""
    by_key = {mention.key: mention for mention in mentions}
    if not by_key.keys() >= set(chosen_keys):
        raise conflict("A text that was chosen is no longer among those found. Choose again.")
    for key in chosen_keys:
        if by_key[key].why_kept:
            raise conflict(f"A text that was chosen cannot be erased. {by_key[key].why_kept}")
    return [by_key[key] for key in chosen_keys]


def erase(eraser: Eraser, mentions: Iterable[Mention]) -> None:
    for mention in mentions:
        for place in mention.places:
            place.erase(eraser)


def _grouped(found: Iterable[tuple[str, Place]], *, leaving_out: Collection[str]) -> list[Mention]:
    by_text: dict[str, Mention] = {}
    for text, place in found:
        if place.subject not in leaving_out:
            by_text.setdefault(text, Mention(text)).places.append(place)
    held = holds.held(place.subject for mention in by_text.values() for place in mention.places)
    for mention in by_text.values():
        if any(place.subject in held for place in mention.places):
            mention.why_kept = proposals.HELD
        else:
            mention.why_kept = next((place.why_kept for place in mention.places if place.why_kept), "")
    return list(by_text.values())


def _in_entries(pattern: re.Pattern[str], named: Collection[str]) -> Iterator[tuple[str, Place]]:
    for entry, body in entries_with_bodies(named, timezone.now()):
        for text in filter(
            pattern.search, search_terms.strings([body[key] for key in sorted(body.keys() & _FREE_TEXT)])
        ):
            erase = partial(_erase_content, entry["body"], formats.BODY, entry["subject"], text)
            yield text, Place("log entry", entry["subject"], erase)


def _in_comments(contents: Contents, pattern: re.Pattern[str], person: str) -> Iterator[tuple[str, Place]]:
    comments = list(Decision.objects.exclude(comment="").exclude(person=person).values_list("proposal", "comment"))
    contents.fetch(digest for _, digest in comments)
    for proposal, digest in comments:
        if digest in contents.found and pattern.search(text := contents.json(digest, of=proposal)["text"]):
            yield text, Place("comment", proposal, partial(_erase_content, digest, formats.COMMENT, proposal, text))


def _in_changes(contents: Contents, pattern: re.Pattern[str]) -> Iterator[tuple[str, Place]]:
    """A policy and the payee register have their own copy of what is proposed for them, and it stays in force."""
    for proposal, parameters in people.console_changes(contents):
        if proposal.action not in _KEEPING_A_COPY:
            for text in filter(pattern.search, search_terms.strings(parameters)):
                yield text, _place_of_change(proposal, "change to the console")


def _place_of_change(proposal: Proposal, kind: str) -> Place:
    erase = partial(proposals.add_proposals, ids=[proposal.id])
    return Place(kind, proposal.id, erase, "" if proposal.is_final else people.STILL_OPEN)


def _in_register(contents: Contents, account_keys: Collection[str]) -> Iterator[tuple[str, Place]]:
    """A supplier is one text, so that its entry and the changes that made it go together or not at all."""
    if not account_keys:
        return
    registered, spellings = payees.entries_for(account_keys), suppliers.spellings(account_keys)
    texts = {key: accounts.display(key) for key in account_keys}
    for key, payee in registered.items():
        texts[key] = f"{payee.name}, {texts[key]}"
        why_kept = "" if payee.is_intact() and payee.standing == Payee.Standing.RETIRED else _STILL_REGISTERED
        yield texts[key], Place("payee register", payee.subject, partial(_delete_payee, payee.iban), why_kept)
    for spelt, proposal in suppliers.changes(contents, spellings):
        is_import = proposal.action == ImportPayees.action
        kind = "a whole import of suppliers, with its file" if is_import else "change to the console"
        yield texts[spellings[spelt]], _place_of_change(proposal, kind)
    for spelt, entry in suppliers.entries(spellings):
        text = texts[spellings[spelt]]
        erase = partial(_erase_content, entry["body"], formats.BODY, entry["subject"], text)
        yield text, Place("log entry", entry["subject"], erase)


def _delete_payee(account: str, eraser: Eraser) -> None:
    Payee.objects.filter(iban=account).delete()


def _in_settings(pattern: re.Pattern[str], placeholder_name: str) -> Iterator[tuple[str, Place]]:
    """These stay in force, so they lose the name and keep the rest."""
    for model, names in _SETTINGS.items():
        for row in intact(model._default_manager.all()):
            for name in names:
                if pattern.search(text := getattr(row, name)):
                    erase = partial(_replace_text, row, name, pattern.sub(placeholder_name, text))
                    yield text, Place(str(model._meta.verbose_name), vars(row).get("agent") or row.subject, erase)


def _erase_content(digest: str, format: str, subject: str, text: str, eraser: Eraser) -> None:
    """A proposal's cause is a copy of a comment, or of an entry's details."""
    eraser.add(digest, format, about=subject)
    eraser.tx.flush()
    if Proposal.objects.filter(id=subject, cause__contains=text).exists():
        eraser.tx.edit(eraser.tx.lock([subject])[subject], cause=ERASED)
        eraser.tx.flush()


def _replace_text(row: Authoritative, name: str, text: str, eraser: Eraser) -> None:
    setattr(row, name, text)
    row.save()
