"""Finds proposals, and who could approve them."""

from operator import itemgetter

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.execution import paid
from approvals.identity.directory import Directory
from approvals.oversight import historical_approvers, indexing, search
from approvals.policy import store
from approvals.views import paging
from approvals.views.base import MONTH_END, OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import base, forms
from approvals.views.oversight.base import PAGE_SIZE
from audit import tree
from audit.proof.canonical import JSON

_MAX_TOTALLED_AT_ONCE = 50_000  # entries in the log; past that, the totals of a long result follow the page


@get_view(MONTH_END)
def show(request: ConsoleRequest) -> HttpResponse:
    form, behind = forms.SearchForm(request), indexing.update_for_page()
    before = forms.CursorForm(request.GET).require_valid()["before"]
    found = search.find(form.query, PAGE_SIZE + 1, before=before) if form.is_valid() else []
    page, cursor = paging.keyset_page(found, PAGE_SIZE, itemgetter(0))
    proposals = [proposal for _, proposal in page]
    amounts = paid.amounts_paid(proposals)
    context = {
        "form": form,
        "behind": behind,
        "active_filters": {name for name, value in form.given.items() if (name, value) != ("by", "proposed")}
        - {"text", "zone", "counted"},
        "actions": [each for each in store.in_force(request.version).actions if request.viewer.sees_action(each)],
        "rows": [(each, request.directory.name_of(each.proposer), amounts[each.id]) for each in proposals],
        "next_cursor": cursor,
    }
    if page and before is None and not cursor:
        context |= _totals_context(search.totals_of(proposals))
    elif page and tree.size() <= _MAX_TOTALLED_AT_ONCE:
        context |= _totals_context(search.totals(form.query))
    return base.render_page(request, "oversight/search.html", context)


@get_view(MONTH_END)
def totals(request: ConsoleRequest) -> HttpResponse:
    form = forms.SearchForm(request)
    form.require_valid()
    return render(request, "oversight/search.html#totals", _totals_context(search.totals(form.query)))


def _totals_context(found: list[search.Total]) -> JSON:
    return {"count": sum(each.proposals for each in found), "totals": [each for each in found if each.currency]}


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
