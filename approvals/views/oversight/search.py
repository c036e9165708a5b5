"""Finds proposals, and who could approve them."""

from django.http import HttpResponse
from django.utils import timezone

from approvals.oversight import indexing, powers, search
from approvals.policy import store
from approvals.views.base import OVERSEERS, Request, page
from approvals.views.oversight import filters, frame
from approvals.views.oversight.frame import PAGE_SIZE


@page(OVERSEERS)
def show(request: Request) -> HttpResponse:
    form, behind = filters.Proposals(request), indexing.freshen()
    found = search.find(form.query, PAGE_SIZE + 1, before=frame.number(request, "before")) if form.is_valid() else []
    context = {
        "form": form,
        "behind": behind,
        "narrowed": form.given.keys() - {"text", "zone"},
        "actions": store.in_force(request.version).actions,
        "rows": [(proposal, request.roster.name_of(proposal.proposer)) for _, proposal in found[:PAGE_SIZE]],
        "onward": found[PAGE_SIZE - 1][0] if len(found) > PAGE_SIZE else None,
    }
    return frame.show(request, "oversight/search.html", context)


@page(OVERSEERS)
def authority(request: Request) -> HttpResponse:
    form, name_of = filters.OneDay(request), request.roster.name_of
    if not form.is_valid():
        return frame.show(request, "oversight/authority.html", {"form": form})
    zone = form.cleaned_data["zone"]
    date = form.cleaned_data["day"] or timezone.now().astimezone(zone).date()
    day = powers.Day(form.midnight(date), form.midnight(date, after=True))
    context = {
        "form": form,
        "date": date,
        "zone": zone,
        "regimes": [
            (
                regime,
                [
                    (power, [(role, [(name_of(t.person), t) for t in held]) for role, held in power.holders.items()])
                    for power in regime.powers
                ],
            )
            for regime in day.regimes()
        ],
        "owners": sorted((name_of(agent), sorted(map(name_of, owners))) for agent, owners in day.owners().items()),
    }
    return frame.show(request, "oversight/authority.html", context)
