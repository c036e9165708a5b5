"""The log in two lanes, and the proof of each entry."""

from base64 import b64decode, b64encode

from django.http import HttpResponse

from approvals import refusals
from approvals.views import sentences
from approvals.views.base import OVERSEERS, Request, page
from approvals.views.oversight import filters, frame
from approvals.views.oversight.frame import PAGE_SIZE
from audit import gathering, timeline
from audit.proof import merkle


@page(OVERSEERS)
def show(request: Request) -> HttpResponse:
    form = filters.Entries(request)
    before = frame.number(request, "before")
    events = timeline.newest(PAGE_SIZE + 1, before=before, **form.query) if form.is_valid() else []
    context = {
        "form": form,
        "lines": sentences.read(events[:PAGE_SIZE], request.roster),
        "onward": events[PAGE_SIZE - 1].id if len(events) > PAGE_SIZE else None,
    }
    return frame.show(request, "timeline.html", context)


@page(OVERSEERS)
def entry(request: Request, id: int) -> HttpResponse:
    note, checkpoint = gathering.sequenced()
    if not (event := timeline.one(id)):
        raise refusals.NotFound("not_found", "There is no such entry.")
    leaf = merkle.leaf_hash(event.raw)
    context = {
        "line": sentences.read([event], request.roster)[0],
        "event": event,
        "raw": event.raw.decode(),
        "leaf": b64encode(leaf).decode(),
        "note": note,
        "size": checkpoint.size,
    }
    if event.index is not None and event.index < checkpoint.size:
        [proof] = gathering.inclusion_proofs([event.index], checkpoint.size)
        holds = merkle.includes(checkpoint.root, checkpoint.size, leaf, event.index, [*map(b64decode, proof)])
        context |= {"proof": proof, "holds": holds}
    return frame.show(request, "oversight/entry.html#proof" if request.htmx else "oversight/entry.html", context)
