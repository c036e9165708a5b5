"""What programs with a read-only token may ask."""

from django.http import HttpResponse
from django.views.decorators.csrf import csrf_exempt

from approvals import problems, refusals
from approvals.oversight import readers
from approvals.oversight.models import Reader
from approvals.views.base import ANYONE, Request, command, page
from approvals.views.oversight import downloads, frame
from audit import tree

MOST_ENTRIES = 1000
_MOST_NOTE_BYTES = 4096


def _reader(request: Request, scope: str) -> Reader:
    return readers.authenticate(request.META.get("HTTP_AUTHORIZATION", ""), scope)


@page(ANYONE)
def feed(request: Request) -> HttpResponse:
    reader = _reader(request, Reader.Scope.FEED)
    cursor, limit, size = frame.number(request, "cursor") or 0, frame.number(request, "limit"), tree.size()
    if cursor > size:
        raise refusals.Invalid((("cursor",), f"The log has {size} entries. If it once had more, it was rolled back."))
    if limit is not None and not 0 < limit <= MOST_ENTRIES:
        raise refusals.Invalid((("limit",), f"This is from 1 to {MOST_ENTRIES}."))
    onward = min(cursor + (limit or 200), size)
    entries = downloads.described(readers.read(reader, cursor, onward - cursor), request.roster)
    return problems.json_response({"entries": entries, "cursor": onward, "more": onward < size})


@csrf_exempt  # no cookie counts here
@command(ANYONE)
def witnessed(request: Request) -> HttpResponse:
    reader = _reader(request, Reader.Scope.WITNESS)
    note = request.read(_MOST_NOTE_BYTES).decode(errors="replace")
    return problems.json_response({"size": readers.witnessed(reader, note)})
