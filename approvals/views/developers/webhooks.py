"""Where agents have their changes posted, and how that is going."""

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from approvals.feed import webhooks
from approvals.feed.models import Delivery
from approvals.identity.models import ADMINISTRATOR
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view
from audit.seals import intact


@get_view(OVERSEERS)
def overview(request: ConsoleRequest) -> HttpResponse:
    rows = [
        {
            "webhook": webhook,
            "agent": request.directory.name_of(webhook.agent),
            "newest": webhook.delivery_set.order_by("-place").first(),
        }
        for webhook in intact(webhooks.live())
    ]
    return render(request, "developers/webhooks.html", {"rows": rows, "section": "webhooks"})


@get_view(OVERSEERS)
def log(request: ConsoleRequest, id: str) -> HttpResponse:
    webhook, before, state = webhooks.read(id), request.GET.get("before", ""), request.GET.get("state")
    state = state if state in Delivery.State.values else None
    found = webhooks.deliveries_of(webhook, before=int(before[:18]) if before.isdecimal() else None, state=state)
    context = {
        "webhook": webhook,
        "agent": request.directory.name_of(webhook.agent),
        "deliveries": found,
        "state": state,
        "older": found[-1][0].place if len(found) == webhooks.PAGE else None,
        "edits": ADMINISTRATOR in request.person.roles and not webhook.removed_at,
    }
    return render(request, "developers/deliveries.html", context)


@post_view([ADMINISTRATOR])
def remove(request: ConsoleRequest, id: str) -> HttpResponse:
    webhooks.remove(webhooks.read(id), actor=request.person.id)
    return HttpResponseClientRefresh()


@post_view([ADMINISTRATOR])
def redeliver(request: ConsoleRequest, id: str, number: int) -> HttpResponse:
    webhooks.redeliver(webhooks.read(id), number)
    return HttpResponseClientRefresh()
