"""Finds proposals, and who could approve them."""

from operator import itemgetter

from django.http import HttpResponse
from django.utils import timezone

from approvals.identity.directory import Directory
from approvals.oversight import historical_approvers, indexing, search
from approvals.policy import store
from approvals.views import paging
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import base, forms
from approvals.views.oversight.base import PAGE_SIZE
from audit.proof.canonical import JSON


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    form, behind = forms.SearchForm(request), indexing.update_for_page()
    before = forms.CursorForm(request.GET).require_valid()["before"]
    found = search.find(form.query, PAGE_SIZE + 1, before=before) if form.is_valid() else []
    page, cursor = paging.keyset_page(found, PAGE_SIZE, itemgetter(0))
    context = {
        "form": form,
        "behind": behind,
        "active_filters": form.given.keys() - {"text", "zone"},
        "actions": store.in_force(request.version).actions,
        "rows": [(proposal, request.directory.name_of(proposal.proposer)) for _, proposal in page],
        "next_cursor": cursor,
    }
    return base.render_page(request, "oversight/search.html", context)


@get_view(OVERSEERS)
def authority(request: ConsoleRequest) -> HttpResponse:
    form, name_of = forms.DayForm(request), request.directory.name_of
    if not form.is_valid():
        return base.render_page(request, "oversight/authority.html", {"form": form})
    zone = form.cleaned_data["zone"]
    date = form.cleaned_data["day"] or timezone.now().astimezone(zone).date()
    day = historical_approvers.DayHistory(request.directory, form.midnight(date), form.midnight(date, after=True))
    excluded = day.excluded()
    context = {
        "form": form,
        "date": date,
        "zone": zone,
        "periods": [
            (period, [(rule, _holders(rule, request.directory, excluded)) for rule in period.rules])
            for period in day.policy_periods()
        ],
        "excluded": sorted((name_of(agent), sorted(map(name_of, people))) for agent, people in excluded.items()),
    }
    return base.render_page(request, "oversight/authority.html", context)


def _holders(
    rule: historical_approvers.ApprovalRule, directory: Directory, excluded: dict[str, set[str]]
) -> list[tuple[str, list[JSON]]]:
    """Who held each role of the rule, with the agents whose proposals they could not approve."""

    def holder(tenure: historical_approvers.Tenure) -> JSON:
        agents = [agent for agent, people in excluded.items() if tenure.person in people and rule.is_for_agents]
        names = sorted(map(directory.name_of, agents))
        return {"name": directory.name_of(tenure.person), "tenure": tenure, "not_for": ", ".join(names)}

    return [(role, [holder(tenure) for tenure in tenures]) for role, tenures in rule.holders.items()]
