"""The log as a timeline, and the proof of each entry."""

from base64 import b64decode, b64encode
from operator import attrgetter

from django.http import HttpResponse

from approvals.core import exceptions
from approvals.views import paging, sentences
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import base, forms
from approvals.views.oversight.base import PAGE_SIZE
from audit import evidence, timeline
from audit.proof import merkle


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    form = forms.TimelineForm(request)
    before = forms.CursorForm(request.GET).require_valid()["before"]
    events = timeline.newest(PAGE_SIZE + 1, before=before, **form.query) if form.is_valid() else []
    page, cursor = paging.keyset_page(events, PAGE_SIZE, attrgetter("id"))
    context = {
        "form": form,
        "lines": sentences.read(page, request.directory),
        "next_cursor": cursor,
    }
    return base.render_page(request, "timeline.html", context)


@get_view(OVERSEERS)
def entry(request: ConsoleRequest, id: int) -> HttpResponse:
    note, checkpoint = evidence.current_checkpoint()
    if not (event := timeline.get(id)):
        raise exceptions.NotFound("not_found", "There is no such entry.")
    leaf = merkle.leaf_hash(event.raw)
    context = {
        "line": sentences.read([event], request.directory)[0],
        "event": event,
        "raw": event.raw.decode(),
        "leaf": b64encode(leaf).decode(),
        "note": note,
        "size": checkpoint.size,
    }
    if event.index is not None and event.index < checkpoint.size:
        [proof] = evidence.inclusion_proofs([event.index], checkpoint.size)
        holds = merkle.includes(checkpoint.root, checkpoint.size, leaf, event.index, [*map(b64decode, proof)])
        context |= {"proof": proof, "holds": holds}
    return base.render_page(request, "oversight/entry.html#proof" if request.htmx else "oversight/entry.html", context)
