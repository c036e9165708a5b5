"""Puts names and links into the log's sentences."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.identity.roster import Roster
from approvals.intake.models import Revision
from approvals.proposals import access
from approvals.views.display import shown
from audit.models import Entry
from audit.proof import kinds
from audit.timeline import Event

_PARTS = {
    kinds.CONSOLE: "The console",
    kinds.POLICY: "Policy",
    kinds.WORKER: "The worker",
    kinds.ANONYMOUS: "Someone unidentified",
}


@dataclass
class Line:
    event: Event
    sentence: SafeString


class _Proposals:
    """Names a proposal as it was at an event: whoever signed revision 1 did not sign what revision 2 says."""

    def __init__(self, events: Sequence[Event]) -> None:
        ids = {event.subject for event in events if access.is_id(event.subject)}
        revisions = Revision.objects.filter(proposal__in=ids).values_list("proposal", "number", "summary")
        self._summaries = {(id, number): summary for id, number, summary in revisions}
        self._revised_at: dict[str, list[int]] = defaultdict(list)
        revised = {id for id, number in self._summaries if number > 1}
        entries = Entry.objects.filter(subject__in=revised, kind=kinds.REVISED.name).order_by("id")
        for subject, entry in entries.values_list("subject", "id"):
            self._revised_at[subject].append(entry)

    def name(self, event: Event, *, on_own_page: bool) -> str | None:
        id = event.subject
        number = 1 + bisect_right(self._revised_at[id], event.id)
        if (id, number) not in self._summaries:
            return None
        if on_own_page:
            return f"revision {number}" if self._revised_at[id] else "this"
        suffix = f" (revision {number})" if self._revised_at[id] else ""
        return format_html('<a href="/proposals/{}">{}</a>{}', id, shown(self._summaries[id, number]), suffix)


def read(events: Sequence[Event], roster: Roster, *, here: str | None = None) -> list[Line]:
    """`here` is a proposal whose own page this is, which needs no link and no summary."""
    proposals = _Proposals(events)
    lines = []
    for event in events:
        proposal = proposals.name(event, on_own_page=event.subject == here)
        html = ""
        for words, field, value in event.sentence():
            html += escape(words)
            if field == "subject" and proposal:
                html += proposal
            elif field in ("actor", "subject"):
                html += format_html("<b>{}</b>", shown(_PARTS.get(value) or roster.name_of(value)))
            elif field:
                html += shown(value)
        if proposal and not here and "{subject}" not in event.kind.sentence:
            html += f" ({proposal})"
        elif event.actor == kinds.ANONYMOUS:
            html += format_html(" (in the name of {})", shown(roster.name_of(event.subject)))
        lines.append(Line(event, mark_safe(html[0].upper() + html[1:])))
    return lines
