from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from approvals.drills import results, scheduling
from approvals.drills.models import Schedule
from approvals.drills.results import Result
from approvals.identity.models import ADMINISTRATOR
from approvals.views import paging
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view
from audit.proof.canonical import JSON

_PERIOD = timedelta(days=365)
_PAGE_SIZE = 30


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    drills = results.since(timezone.now() - _PERIOD)
    decided = [each for each in drills if each.person]
    context = {
        "section": "drills",
        "may_edit": ADMINISTRATOR in request.person.roles,
        "schedule": Schedule.objects.first(),
        "tally": dict(results.tally(drills)),
        "by_person": _grouped(decided, lambda each: request.directory.name_of(each.person)),
        "by_flaw": _grouped(decided, lambda each: str(each.flaw.title)),
        # Whoever oversees may review too, so an open drill is counted and not named.
        "ended": paging.paginate(request, [each for each in drills if each.outcome != results.OPEN], _PAGE_SIZE),
    }
    return render(request, "drills.html", context)


def _grouped(decided: list[Result], name_of: Callable[[Result], str]) -> list[JSON]:
    groups = defaultdict(list)
    for each in decided:
        groups[name_of(each)].append(each)
    return [
        {"name": name, "caught": results.tally(group)[results.CAUGHT], "of": len(group)}
        for name, group in sorted(groups.items())
    ]


@post_view([ADMINISTRATOR])
def create_now(request: ConsoleRequest) -> HttpResponse:
    scheduling.create_now(actor=request.person.id)
    return HttpResponseClientRefresh()
