"""What programs with a read-only token may ask."""

from django.http import HttpResponse
from django.views.decorators.csrf import csrf_exempt

from approvals.core import exceptions, problems
from approvals.oversight import readers
from approvals.oversight.models import Reader
from approvals.views.base import ANYONE, ConsoleRequest, get_view, post_view
from approvals.views.oversight import downloads, forms
from audit import tree

_DEFAULT_LIMIT = 200
_MAX_NOTE_BYTES = 8192


def _reader(request: ConsoleRequest, scope: str) -> Reader:
    return readers.authenticate(request.META.get("HTTP_AUTHORIZATION", ""), scope)


@get_view(ANYONE)
def feed(request: ConsoleRequest) -> HttpResponse:
    reader = _reader(request, Reader.Scope.FEED)
    given, size = forms.FeedForm(request.GET).require_valid(), tree.size()
    cursor = given["cursor"] or 0
    if cursor > size:
        raise exceptions.InvalidInput(
            (("cursor",), f"The log has {size} entries. If it once had more, it was rolled back.")
        )
    end = min(cursor + (given["limit"] or _DEFAULT_LIMIT), size)
    entries = downloads.entry_rows(readers.read(reader, cursor, end - cursor), request.directory)
    return problems.json_response({"entries": entries, "cursor": end, "more": end < size})


@csrf_exempt  # no cookie counts here
@post_view(ANYONE)
def witnessed(request: ConsoleRequest) -> HttpResponse:
    reader = _reader(request, Reader.Scope.WITNESS)
    note = request.read(_MAX_NOTE_BYTES).decode(errors="replace")
    return problems.json_response({"size": readers.witnessed(reader, note)})
