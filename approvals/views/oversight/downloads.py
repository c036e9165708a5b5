"""Exports as files. They stream, and so take the same memory however long the log is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import time_zone
from approvals.identity.directory import Directory
from approvals.oversight import exports, proposal_rows, spreadsheets
from approvals.oversight.spreadsheets import CellType
from approvals.proposals import access
from approvals.views import sentences
from approvals.views.base import MONTH_END, OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import forms
from audit import log, timeline
from audit.proof import canonical
from audit.proof.canonical import JSON

_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_ENTRY_COLUMNS = ("index", "time", "kind", "layer", "actor", "actor_name", "subject", "sentence", "details")
_ENTRY_CELL_TYPES = {"index": CellType.NUMBER, "time": CellType.TIME}
_CHUNK_BYTES = 2**16


def entry_rows(events: Sequence[timeline.Event], directory: Directory) -> list[JSON]:
    return [
        {
            "index": event.index,
            "time": canonical.timestamp(event.time),
            "kind": event.kind.name,
            "layer": event.kind.layer,
            "actor": event.actor,
            "actor_name": sentences.name_of(event.actor, directory),
            "subject": event.subject,
            "sentence": sentence,
            "details": event.details,
        }
        for event, sentence in zip(events, sentences.plain(events, directory), strict=True)
    ]


@get_view(OVERSEERS)
def entries(request: ConsoleRequest, format: str) -> HttpResponseBase:
    form = forms.TimelineForm(request)
    form.require_valid()

    def batches() -> Iterator[list[JSON]]:
        before = None
        while events := timeline.newest(exports.BATCH_SIZE, before=before, **form.query):
            before = events[-1].id
            yield entry_rows(events, request.directory)

    return table(request, "entries", format, form, batches(), _ENTRY_COLUMNS, _ENTRY_CELL_TYPES)


@get_view(MONTH_END)
def proposals(request: ConsoleRequest, format: str) -> HttpResponseBase:
    form = forms.SearchForm(request)
    form.require_valid()
    batches = proposal_rows.matching(form.query, request.directory)
    return table(request, "proposals", format, form, batches, proposal_rows.COLUMNS, proposal_rows.CELL_TYPES)


@get_view(OVERSEERS)
def whole_log(request: ConsoleRequest) -> HttpResponseBase:
    return attachment("log", "jsonl", exports.whole_log(actor=request.person.id) if request.method == "GET" else ())


@get_view(OVERSEERS)
def evidence(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal, since = access.read(id), forms.EvidenceForm(request.GET).require_valid()["since"]
    raw = exports.evidence(proposal, actor=request.person.id, since=since) if request.method == "GET" else b""
    disposition = f'attachment; filename="{id}.bundle.json"'
    return HttpResponse(raw, _TYPES["json"], headers={"Content-Disposition": disposition})


def table(
    request: ConsoleRequest,
    what: str,
    format: str,
    form: forms.FilterForm,
    rows: Iterable[list[JSON]],
    columns: Sequence[str],
    types: Mapping[str, CellType],
) -> HttpResponseBase:
    if format not in ("csv", "xlsx", "jsonl"):
        raise exceptions.NotFound("not_found", "An export is csv, xlsx or jsonl.")
    if request.method != "GET":
        return attachment(what, format, ())
    exports.log_export(f"{what} as {format.upper()}", form.given, actor=request.person.id)
    if format == "xlsx":
        return attachment(what, format, spreadsheets.as_xlsx(rows, columns, types, time_zone.at(request.version)))
    if format == "csv":
        numbers = {name for name, type in types.items() if type == CellType.NUMBER}
        return attachment(what, format, exports.as_csv(rows, columns, numbers))
    return attachment(what, format, exports.as_json_lines(rows))


def attachment(what: str, format: str, parts: Iterable[bytes]) -> StreamingHttpResponse:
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
