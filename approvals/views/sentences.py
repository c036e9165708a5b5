"""Puts names and links into the log's sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.identity.roster import Roster
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.views.display import shown
from audit.proof import kinds
from audit.timeline import Event

_PARTS = {kinds.CONSOLE: "The console", kinds.POLICY: "Policy", kinds.WORKER: "The worker"}


@dataclass
class Line:
    event: Event
    sentence: SafeString


def read(events: Sequence[Event], roster: Roster, *, here: str | None = None) -> list[Line]:
    """`here` is a proposal whose own page this is, which needs no link and no name."""
    ids = {event.subject for event in events if access.is_id(event.subject)} - {here}
    summaries = dict(Proposal.objects.filter(id__in=ids).values_list("id", "summary")) if ids else {}

    def field(name: str, value: str, first: bool) -> str:
        if name not in ("actor", "subject"):
            return shown(value)
        if value == here:
            return "This" if first else "this"
        if value in summaries:
            return format_html('<a href="/proposals/{}">{}</a>', value, shown(summaries[value]))
        return format_html("<b>{}</b>", shown(_PARTS.get(value) or roster.name_of(value)))

    lines = []
    for event in events:
        html = ""
        for words, name, value in event.sentence():
            html += escape(words)
            html += field(name, value, not html) if name else ""
        if event.subject in summaries and "{subject}" not in event.kind.sentence:
            html += f" ({field('subject', event.subject, False)})"
        lines.append(Line(event, mark_safe(html)))
    return lines
