"""Puts names and links into the log's sentences."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.core import links, text
from approvals.identity.directory import Directory
from approvals.intake.models import Revision
from approvals.proposals import access
from approvals.views.text_filters import shown
from audit.content import Contents
from audit.models import Entry
from audit.proof import kinds
from audit.timeline import Event

_CLAIM_LENGTH = 140
_NAMING_SOMEONE = ("actor", "subject", "absent")
_SYSTEM_ACTORS = {
    kinds.CONSOLE: "The console",
    kinds.POLICY: "Policy",
    kinds.WORKER: "The worker",
    kinds.ANONYMOUS: "Someone unidentified",
}


@dataclass
class Line:
    event: Event
    sentence: SafeString
    claim: str = ""  # the beginning of what the agent said


class _Proposals:
    """Names a proposal as it was at an event: whoever signed revision 1 did not sign what revision 2 says."""

    def __init__(self, events: Sequence[Event]) -> None:
        ids = {event.subject for event in events if access.is_id(event.subject)}
        revisions = Revision.objects.filter(proposal__in=ids).values_list("proposal", "number", "summary")
        self._summaries = {(id, number): summary for id, number, summary in revisions}
        self._revised_at: dict[str, list[int]] = defaultdict(list)
        revised = {id for id, number in self._summaries if number > 1}
        if revised:
            entries = Entry.objects.filter(subject__in=revised, kind=kinds.REVISED.name).order_by("id")
            for subject, entry in entries.values_list("subject", "id"):
                self._revised_at[subject].append(entry)

    def _number(self, event: Event) -> int:
        return 1 + bisect_right(self._revised_at[event.subject], event.id)

    def summary(self, event: Event) -> str | None:
        return self._summaries.get((event.subject, self._number(event)))

    def name(self, event: Event, *, on_own_page: bool) -> str | None:
        id, number = event.subject, self._number(event)
        if (id, number) not in self._summaries:
            return None
        if on_own_page:
            return f"revision {number}" if self._revised_at[id] else "this"
        suffix = f" (revision {number})" if self._revised_at[id] else ""
        url = links.path_for_id("case-file", id)
        return format_html('<a href="{}">{}</a>{}', url, shown(self._summaries[id, number]), suffix)


def _claims(events: Sequence[Event]) -> dict[int, str]:
    digests = {each.id: each.body["claims"] for each in events if each.kind == kinds.EXPLAINED and each.body}
    contents = Contents()
    contents.fetch(digests.values())
    claims = {id: contents.json(digest, of=digest) for id, digest in digests.items() if digest in contents.found}
    return {id: text.one_line(said.get("rationale", ""), _CLAIM_LENGTH) for id, said in claims.items()}


def name_of(id: str, directory: Directory) -> str:
    return _SYSTEM_ACTORS.get(id) or directory.name_of(id)


def plain(events: Sequence[Event], directory: Directory) -> list[str]:
    """Without markup, for exports."""
    proposals = _Proposals(events)

    def filled(event: Event, field: str | None, value: str) -> str:
        if field not in _NAMING_SOMEONE:
            return value
        return (field == "subject" and proposals.summary(event)) or name_of(value, directory)

    return ["".join(words + filled(each, field, value) for words, field, value in each.sentence()) for each in events]


def read(events: Sequence[Event], directory: Directory, *, here: str | None = None) -> list[Line]:
    """`here` is a proposal whose own page this is, which needs no link and no summary."""
    proposals, claims = _Proposals(events), _claims(events)
    lines = []
    for event in events:
        proposal = proposals.name(event, on_own_page=event.subject == here)
        html = ""
        for words, field, value in event.sentence():
            html += escape(words)
            if field == "subject" and proposal:
                html += proposal
            elif field in _NAMING_SOMEONE:
                html += format_html("<b>{}</b>", shown(name_of(value, directory)))
            elif field:
                html += shown(value)
        if proposal and not here and "{subject}" not in event.kind.sentence:
            html += f" ({proposal})"
        elif event.actor == kinds.ANONYMOUS:
            html += format_html(" (in the name of {})", shown(directory.name_of(event.subject)))
        lines.append(Line(event, mark_safe(html[0].upper() + html[1:]), claims.get(event.id, "")))
    return lines
