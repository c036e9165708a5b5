"""The inbox: what waits for this person, all that is open, and all that is closed."""

from datetime import datetime
from operator import itemgetter
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.control.setup import checklist
from approvals.core import exceptions
from approvals.drills import disguise
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE
from approvals.oversight import indexing, search
from approvals.policy import store
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.review import inbox, queries, signing
from approvals.views import forms, inbox_rows, live, paging
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit.proof.canonical import JSON
from audit.seals import intact

PAGE_SIZE = 50
_MAX_MENTIONS = 50
_REDRAW_SECONDS = 10  # for the time left, and what has expired


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    form, now = forms.InboxForm(request.GET), timezone.now()
    given = form.valid_fields()
    if "after" in form.errors:
        raise exceptions.NotFound("not_found", _("There is no such page of the inbox."))
    tab = given.get("show") or ("open" if request.person.roles.keys() == {COMPLIANCE} else "mine")
    filters, after = form.filters, given["after"]
    live_version = _live_version(request, now) if request.htmx else ""
    # The search index follows the log by a moment, so a search is always run again.
    if request.htmx and "q" not in filters and (unchanged := live.unchanged(request, live_version)):
        return unchanged
    found = (
        _search_closed(request, filters, after) if form.searches_closed else _list(request, tab, filters, after, now)
    )
    page, cursor = paging.keyset_page(found, PAGE_SIZE, itemgetter(0))
    context: JSON = {
        "tabs": form.TABS,
        "tab": tab,
        "filters": filters,
        "filter_query": urlencode(filters),
        "is_later_page": after is not None,
        "rows": inbox_rows.build(
            request, request.viewer.visible(intact(each for _cursor, each in page)), now, mine=tab == "mine"
        ),
        "next_query": cursor and urlencode({"show": tab, **filters, "after": cursor}),
    }
    if request.htmx:
        response = render(request, "inbox.html#list", context)
        response["Live-Version"] = live_version
        return response
    context["agents"] = sorted(request.directory.agents.values(), key=lambda agent: agent.name)
    context["actions"] = sorted(filter(request.viewer.sees_action, store.in_force(request.version).actions))
    context["is_new"] = ADMINISTRATOR in request.person.roles and not checklist.has_agent_proposed(request.directory)
    return render(request, "inbox.html", context | {"most_picked": signing.MAX_ITEMS})


@get_view(EVERY_ROLE)
def next_proposal(request: ConsoleRequest) -> HttpResponse:
    """Leads down the inbox. Skipping the last ends at the inbox; deciding on it leads to what was skipped."""
    now, id = timezone.now(), request.GET.get("from", "")

    def first(after: inbox.Position | None) -> Proposal | None:
        waiting = inbox.waiting_for(request.person, request.directory, now, inbox.Filter(), after, 1)
        return waiting[0] if waiting else None

    [origin] = access.read_all([id])
    only_it = inbox.Filter(words=id)
    if origin and origin.expires_at and inbox.waiting_for(request.person, request.directory, now, only_it, None, 1):
        return redirect(first((origin.expires_at, origin.id)) or "inbox")
    following = first((origin.expires_at, origin.id)) if origin and origin.expires_at else None
    return redirect(following or first(None) or "inbox")


def _live_version(request: ConsoleRequest, now: datetime) -> str:
    return live.version(request.version, queries.last_entry(), now.timestamp() // _REDRAW_SECONDS)


def _list(
    request: ConsoleRequest, tab: str, filters: dict[str, str], after: inbox.Position | None, now: datetime
) -> list[tuple[str, Proposal]]:
    """Each proposal with the cursor of a page that would start after it."""
    drills = disguise.posing_as(filters["agent"]) if "agent" in filters else []
    words = filters.get("q", "")
    only = inbox.Filter(words, filters.get("agent", ""), filters.get("action", ""), drills, _mentioning(words))
    if tab == "mine":
        waiting = inbox.waiting_for(request.person, request.directory, now, only, after, PAGE_SIZE + 1)
        return [(f"{each.expires_at}_{each.id}", each) for each in waiting]
    viewer, count = request.viewer, PAGE_SIZE + 1
    newest = inbox.closed(viewer, after, count) if tab == "closed" else inbox.all_open(viewer, only, after, count)
    return [(f"{each.changed_at}_{each.id}", each) for each in newest]


def _search_closed(request: ConsoleRequest, filters: dict[str, str], after: int | None) -> list[tuple[str, Proposal]]:
    indexing.update_for_page()
    query = search.Query(
        filters.get("q", ""),
        agent=filters.get("agent", ""),
        action=filters.get("action", ""),
        final=True,
        without_actions=request.viewer.hidden_actions,
    )
    found = search.find(query, PAGE_SIZE + 1, before=after)
    return [(str(cursor), each) for cursor, each in found]


def _mentioning(words: str) -> list[str]:
    """For an invoice number, which no summary has. A name alone is not looked for in all that agents have written."""
    if not any(map(str.isdecimal, words)):
        return []
    return [proposal.id for _position, proposal in search.find(search.Query(words, final=False), _MAX_MENTIONS)]
