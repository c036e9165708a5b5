from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.core import exceptions
from approvals.identity.models import ADMINISTRATOR
from approvals.persona import costs, profiles, stop_conditions
from approvals.persona.models import Profile, Run, Stop
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.views import sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit import timeline
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON

_EVENTS_ON_A_PAGE = 40
_MOST = 30


@get_view(EVERY_ROLE)
def run(request: ConsoleRequest, id: str) -> HttpResponse:
    if not (found := Run.objects.filter(id=id).first()):
        raise exceptions.NotFound("not_found", "There is no such run.")
    after = request.GET.get("after", "")
    proposed = Proposal.objects.filter(run=id).exclude(run="").values_list("id", flat=True)
    entries = Entry.objects.filter(
        Q(subject__in=[id, *proposed]), id__gt=int(after) if after.isdecimal() and len(after) < 19 else 0
    )
    events = timeline.events_of(entries.order_by("id")[: _EVENTS_ON_A_PAGE + 1])
    context = {
        "run": found,
        "agent": request.directory.name_of(found.agent),
        "cost": costs.to_text(found.cost),
        "lines": sentences.read(events[:_EVENTS_ON_A_PAGE], request.directory),
        "step": kinds.STEP_TAKEN,
        "parts": ("prompt", "tools", "context", "memory"),
        "onward": events[_EVENTS_ON_A_PAGE - 1].id if len(events) > _EVENTS_ON_A_PAGE else None,
    }
    return render(request, "persona/run.html", context)


@get_view(EVERY_ROLE)
def agent(request: ConsoleRequest, id: str) -> HttpResponse:
    found, now = request.directory.agent(id), timezone.now()
    qualified = profiles.qualified(request.version)
    seen = Profile.objects.filter(agent=id).order_by("-first_seen_at")
    shown = dict.fromkeys([*seen.filter(id__in=qualified), *seen[:_MOST]])
    meter = stop_conditions.Meter(request.version, Totals(), id, None, now)
    entry = profiles.register_entries(request.version).get(id)
    context = {
        "agent": found,
        "owner": request.directory.name_of(found.owner_id),
        "entry": entry,
        "overdue": entry and entry.review_by < now.date(),
        "profiles": [
            _compared(record) | {"qualified": qualified.get(record.profile.id)}
            for record in profiles.track_records(shown)
        ],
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
        "runs": Run.objects.filter(agent=id).order_by("-began_at")[:_MOST],
        "edits": ADMINISTRATOR in request.person.roles,
    }
    return render(request, "persona/agent.html", context)


def _compared(record: profiles.TrackRecord) -> JSON:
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
