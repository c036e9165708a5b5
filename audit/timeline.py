"""Reads the log as sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from string import Formatter

import orjson
from django.db.models import QuerySet

from audit.content import Contents
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON


@dataclass
class Event:
    id: int
    index: int | None  # its place in the tree, once it has one
    kind: kinds.Kind
    time: datetime
    actor: str
    subject: str
    body: JSON | None  # None once erased

    def sentence(self) -> Iterator[tuple[str, str | None, str]]:
        """The sentence in pieces: words, then the name and value of the field that follows them, if any."""
        values = {**(self.body or {}), "actor": self.actor, "subject": self.subject}
        for words, field, _, _ in Formatter().parse(self.kind.sentence):
            yield words, field, str(values.get(field, "(erased)")) if field else ""


def newest(count: int, *, before: int | None = None, named: Iterable[str] | None = None) -> list[Event]:
    entries = Entry.objects.order_by("-id")
    if before is not None:
        entries = entries.filter(id__lt=before)
    if named is not None:
        entries = entries.filter(kind__in=named)
    return _events(entries[:count])


def about(subject: str, count: int, *, named: Iterable[str] = kinds.KINDS) -> list[Event]:
    """The last events of one subject, oldest first."""
    return _events(Entry.objects.filter(subject=subject, kind__in=list(named)).order_by("-id")[:count])[::-1]


def _events(entries: QuerySet[Entry]) -> list[Event]:
    rows = [(id, index, orjson.loads(raw)) for id, index, raw in entries.values_list("id", "leaf__index", "raw")]
    contents = Contents()
    contents.fetch(entry["body"] for _, _, entry in rows)
    return [
        Event(
            id,
            index,
            kinds.KINDS[entry["kind"]],
            datetime.fromisoformat(entry["time"]),
            entry["actor"],
            entry["subject"],
            orjson.loads(contents.found.get(entry["body"], b"null")),
        )
        for id, index, entry in rows
    ]
