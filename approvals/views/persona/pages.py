"""The pages of a run and of an agent."""

from operator import attrgetter

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import time_zone
from approvals.identity.models import ADMINISTRATOR
from approvals.persona import costs, profiles, stop_conditions
from approvals.persona.models import Profile, Run, Stop
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.views import forms, paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit import timeline
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON

_EVENTS_PER_PAGE = 40
PAGE_SIZE = 30


@get_view(EVERY_ROLE)
def run(request: ConsoleRequest, id: str) -> HttpResponse:
    proposed = Proposal.objects.filter(run=id).exclude(run="").values_list("id", flat=True)
    # Its steps may say what a hidden proposal does.
    if not (found := Run.objects.filter(id=id).first()) or request.viewer.hidden_among(proposed):
        raise exceptions.NotFound("not_found", "There is no such run.")
    after = forms.RunForm(request.GET).valid_fields().get("after") or 0
    entries = Entry.objects.filter(subject__in=[id, *proposed], id__gt=after).order_by("id")
    events, cursor = paging.keyset_page(
        timeline.events_of(entries[: _EVENTS_PER_PAGE + 1]), _EVENTS_PER_PAGE, attrgetter("id")
    )
    context = {
        "run": found,
        "agent": request.directory.name_of(found.agent),
        "cost": costs.to_text(found.cost),
        "lines": sentences.read(events, request.directory),
        "step": kinds.STEP_TAKEN,
        "parts": ("prompt", "tools", "context", "memory"),
        "next_cursor": cursor,
    }
    return render(request, "persona/run.html", context)


@get_view(EVERY_ROLE)
def agent(request: ConsoleRequest, id: str) -> HttpResponse:
    found, now = request.directory.agent(id), timezone.now()
    qualified = profiles.qualified(request.version)
    seen = Profile.objects.filter(agent=id).annotate(is_qualified=Q(id__in=qualified))
    page = paging.paginate(
        request, seen.order_by("-is_qualified", "-first_seen_at", "id"), PAGE_SIZE, parameter="profiles"
    )
    runs = Run.objects.filter(agent=id).order_by("-began_at", "id")
    if hidden := request.viewer.hidden_actions:
        runs = runs.exclude(id__in=Proposal.objects.filter(action__in=hidden).exclude(run="").values("run"))
    meter = stop_conditions.Meter(request.version, Totals(), id, None, now)
    entry = profiles.register_entries(request.version).get(id)
    context = {
        "agent": found,
        "owner": request.directory.name_of(found.owner_id),
        "entry": entry,
        "overdue": entry and entry.review_by < time_zone.day_of(now, time_zone.at(request.version)),
        "profiles": [
            _profile_row(record) | {"qualified": qualified.get(record.profile.id)}
            for record in profiles.track_records(list(page))
        ],
        "profiles_page": page,
        "stops": [
            {
                "stop": stop,
                "words": stop_conditions.describe(stop),
                "left": stop_conditions.amount(stop.measure, max(meter.left(stop), 0)),
            }
            for stop in meter.stops
        ],
        "measures": Stop.Measure.values,
        "spans": Stop.Span.choices,
        "runs": paging.paginate(request, runs, PAGE_SIZE, parameter="runs"),
        "may_edit": ADMINISTRATOR in request.person.roles,
    }
    return render(request, "persona/agent.html", context)


def _profile_row(record: profiles.TrackRecord) -> JSON:
    counts, cost = record.outcomes, record.cost_per_success
    rates = [
        f"{counts[name] / counts['proposed']:.0%}" if counts["proposed"] else ""
        for name in ("approved", "rejected", "denied")
    ]
    return {
        "profile": record.profile,
        "proposed": counts["proposed"],
        "rates": rates,
        "cost": "" if cost is None else costs.to_text(cost),
    }
