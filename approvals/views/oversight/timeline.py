from django.http import HttpResponse
from django.shortcuts import render

from approvals.views import sentences
from approvals.views.base import OVERSEERS, Request, page
from audit import timeline
from audit.proof.kinds import KINDS

PAGE_SIZE = 100
_TABS = {"all": "Everything", "notable": "Refusals and trouble"}


@page(OVERSEERS)
def show(request: Request) -> HttpResponse:
    tab = "notable" if request.GET.get("show") == "notable" else "all"
    before = request.GET.get("before", "")
    events = timeline.newest(
        PAGE_SIZE + 1,
        before=int(before) if before.isdecimal() and len(before) < 19 else None,
        named=[kind.name for kind in KINDS.values() if kind.notable] if tab == "notable" else None,
    )
    context = {
        "tabs": _TABS,
        "tab": tab,
        "lines": sentences.read(events[:PAGE_SIZE], request.roster),
        "onward": events[PAGE_SIZE - 1].id if len(events) > PAGE_SIZE else None,
    }
    return render(request, "timeline.html", context)
