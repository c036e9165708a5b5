"""Reads the log as sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from string import Formatter

import orjson
from django.db.models import QuerySet

from audit import alarms, content, queries, tree
from audit.content import Contents
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON

_OUT_OF_ORDER = 1000  # entries: ids are given at the commit, and so follow times only roughly


@dataclass
class Event:
    id: int
    index: int | None  # its place in the tree, once it has one
    kind: kinds.Kind
    time: datetime
    actor: str
    subject: str
    body: JSON | None  # None once erased
    raw: bytes = b""
    is_damaged: bool = False  # its body is gone, and was not erased

    @property
    def details(self) -> JSON | None:
        return self.body and {key: each for key, each in self.body.items() if key not in ("format", "salt")}

    def sentence(self) -> Iterator[tuple[str, str | None, str]]:
        """The sentence in pieces: words, then the name and value of the field that follows them, if any."""
        values = {**(self.body or {}), "actor": self.actor, "subject": self.subject}
        absent = "(missing)" if self.is_damaged else content.ERASED
        for words, field, _, _ in Formatter().parse(self.kind.sentence):
            yield words, field, str(values.get(field, absent)) if field else ""


def last_body(*among: kinds.Kind) -> JSON | None:
    """What the newest entry of these kinds says. None if there is no such entry."""
    events = newest(1, named=[kind.name for kind in among])
    return (events[0].body or {}) if events else None


def newest(
    count: int,
    *,
    before: int | None = None,
    named: Iterable[str] | None = None,
    actor: str = "",
    subject: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
) -> list[Event]:
    first_id = None
    last_id = None if before is None else before - 1
    if start:
        first_id = min(_ids(Entry.objects.filter(time__gte=start).order_by("time")), default=2**62)
    if end:
        last_in_period = max(_ids(Entry.objects.filter(time__lt=end).order_by("-time")), default=0)
        last_id = last_in_period if last_id is None else min(last_id, last_in_period)
    if named is None and actor:
        named = kinds.KINDS  # the index of actors is by kind
    ids = queries.newest_entry_ids(
        count,
        kinds=None if named is None else list(named),
        actor=actor,
        subject=subject,
        start=start,
        end=end,
        first_id=first_id,
        last_id=last_id,
    )
    return events_of(Entry.objects.filter(id__in=ids).order_by("-id"))


def for_subject(subject: str, count: int, *, named: Iterable[str] = kinds.KINDS) -> list[Event]:
    """The last events of one subject, oldest first."""
    return _read(queries.last_entries_about(subject, list(named), count))[::-1]


def by_index(start: int, count: int) -> list[Event]:
    """By their places in the tree, which have no gaps and never change."""
    return events_of(Entry.objects.filter(leaf__index__range=(start, start + count - 1)).order_by("leaf__index"))


def get(id: int) -> Event | None:
    return next(iter(events_of(Entry.objects.filter(id=id))), None)


def _ids(entries: QuerySet[Entry]) -> Iterable[int]:
    return entries.values_list("id", flat=True)[:_OUT_OF_ORDER]


def events_of(entries: QuerySet[Entry]) -> list[Event]:
    return _read(entries.values_list("id", "leaf__index", "raw"))


def _read(stored: Iterable[tuple[int, int | None, bytes | memoryview]]) -> list[Event]:
    rows = [(*row, orjson.loads(row[2])) for row in stored]
    bodies, contents = {entry["body"] for *_, entry in rows}, Contents()
    contents.fetch(bodies)
    gone = bodies - contents.found.keys()
    if damaged := gone - content.erasures(gone).keys():
        alarms.raise_alarm(tree.SUBJECT, "part of the record is missing or was altered")
    return [
        Event(
            id,
            index,
            kinds.KINDS[entry["kind"]],
            datetime.fromisoformat(entry["time"]),
            entry["actor"],
            entry["subject"],
            orjson.loads(contents.found.get(entry["body"], b"null")),
            bytes(raw),
            entry["body"] in damaged,
        )
        for id, index, raw, entry in rows
    ]
