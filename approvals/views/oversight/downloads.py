"""Exports as files. They stream, and so take the same memory however long the log is."""

from collections.abc import Iterable, Iterator, Sequence

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone

from approvals import refusals
from approvals.identity.roster import Roster
from approvals.oversight import exporting
from approvals.proposals import access
from approvals.views import sentences
from approvals.views.base import OVERSEERS, Request, page
from approvals.views.oversight import filters, frame
from audit import log, timeline
from audit.proof import canonical
from audit.proof.canonical import JSON

_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl", "json": "application/json"}
_ENTRY_COLUMNS = ("index", "time", "kind", "layer", "actor", "actor_name", "subject", "sentence", "details")
_CHUNK_BYTES = 2**16


def described(events: Sequence[timeline.Event], roster: Roster) -> list[JSON]:
    return [
        {
            "index": event.index,
            "time": canonical.timestamp(event.time),
            "kind": event.kind.name,
            "layer": event.kind.layer,
            "actor": event.actor,
            "actor_name": sentences.name_of(event.actor, roster),
            "subject": event.subject,
            "sentence": sentence,
            "details": event.body and {key: each for key, each in event.body.items() if key not in ("format", "salt")},
        }
        for event, sentence in zip(events, sentences.plain(events, roster), strict=True)
    ]


@page(OVERSEERS)
def entries(request: Request, format: str) -> HttpResponseBase:
    (form := filters.Entries(request)).require_valid()

    def batches() -> Iterator[list[JSON]]:
        before = None
        while events := timeline.newest(exporting.AT_ONCE, before=before, **form.query):
            before = events[-1].id
            yield described(events, request.roster)

    return _table(request, "entries", format, form, batches(), _ENTRY_COLUMNS)


@page(OVERSEERS)
def proposals(request: Request, format: str) -> HttpResponseBase:
    (form := filters.Proposals(request)).require_valid()
    batches = exporting.proposals(form.query, request.roster)
    return _table(request, "proposals", format, form, batches, exporting.PROPOSAL_COLUMNS)


@page(OVERSEERS)
def whole_log(request: Request) -> HttpResponseBase:
    return _file("log", "jsonl", exporting.whole_log(actor=request.person.id) if request.method == "GET" else ())


@page(OVERSEERS)
def evidence(request: Request, id: str) -> HttpResponse:
    proposal, since = access.read(id), frame.number(request, "since")
    raw = exporting.evidence(proposal, actor=request.person.id, since=since) if request.method == "GET" else b""
    disposition = f'attachment; filename="{id}.bundle.json"'
    return HttpResponse(raw, _TYPES["json"], headers={"Content-Disposition": disposition})


def _table(
    request: Request, what: str, format: str, form: filters.Filters, rows: Iterable[list[JSON]], columns: Sequence[str]
) -> HttpResponseBase:
    if format not in ("csv", "jsonl"):
        raise refusals.NotFound("not_found", "An export is csv or jsonl.")
    if request.method != "GET":
        return _file(what, format, ())
    exporting.record(f"{what} as {format.upper()}", form.given, actor=request.person.id)
    return _file(what, format, exporting.as_csv(rows, columns) if format == "csv" else exporting.as_json_lines(rows))


def _file(what: str, format: str, parts: Iterable[bytes]) -> StreamingHttpResponse:
    disposition = f'attachment; filename="countersign-{what}-{timezone.now():%Y-%m-%d}.{format}"'
    return StreamingHttpResponse(_chunks(parts), _TYPES[format], headers={"Content-Disposition": disposition})


def _chunks(parts: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    try:
        for part in parts:
            chunk += part
            if len(chunk) > _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
        yield bytes(chunk)
    finally:
        log.record_alarms()
