"""Finds proposals, and who could approve them."""

from django.http import HttpResponse
from django.utils import timezone

from approvals.oversight import historical_approvers, indexing, search
from approvals.policy import store
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import base, filters
from approvals.views.oversight.base import PAGE_SIZE


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    form, behind = filters.Proposals(request), indexing.update_for_page()
    found = search.find(form.query, PAGE_SIZE + 1, before=base.number(request, "before")) if form.is_valid() else []
    context = {
        "form": form,
        "behind": behind,
        "narrowed": form.given.keys() - {"text", "zone"},
        "actions": store.in_force(request.version).actions,
        "rows": [(proposal, request.directory.name_of(proposal.proposer)) for _, proposal in found[:PAGE_SIZE]],
        "onward": found[PAGE_SIZE - 1][0] if len(found) > PAGE_SIZE else None,
    }
    return base.show(request, "oversight/search.html", context)


@get_view(OVERSEERS)
def authority(request: ConsoleRequest) -> HttpResponse:
    form, name_of = filters.OneDay(request), request.directory.name_of
    if not form.is_valid():
        return base.show(request, "oversight/authority.html", {"form": form})
    zone = form.cleaned_data["zone"]
    date = form.cleaned_data["day"] or timezone.now().astimezone(zone).date()
    day = historical_approvers.DayHistory(form.midnight(date), form.midnight(date, after=True))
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
    return base.show(request, "oversight/authority.html", context)
