"""Where agents have their changes posted, and how that is going."""

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from approvals.feed import webhooks
from approvals.feed.models import Delivery
from approvals.identity.models import ADMINISTRATOR
from approvals.views.base import OVERSEERS, Request, command, page
from audit.seals import intact


@page(OVERSEERS)
def overview(request: Request) -> HttpResponse:
    rows = [
        {
            "webhook": webhook,
            "agent": request.roster.name_of(webhook.agent),
            "newest": webhook.delivery_set.order_by("-place").first(),
        }
        for webhook in intact(webhooks.live())
    ]
    return render(request, "developers/webhooks.html", {"rows": rows, "section": "webhooks"})


@page(OVERSEERS)
def log(request: Request, id: str) -> HttpResponse:
    webhook, before, state = webhooks.read(id), request.GET.get("before", ""), request.GET.get("state")
    state = state if state in Delivery.State.values else None
    found = webhooks.log_of(webhook, before=int(before[:18]) if before.isdecimal() else None, state=state)
    context = {
        "webhook": webhook,
        "agent": request.roster.name_of(webhook.agent),
        "deliveries": found,
        "state": state,
        "older": found[-1][0].place if len(found) == webhooks.PAGE else None,
        "edits": ADMINISTRATOR in request.person.roles and not webhook.removed_at,
    }
    return render(request, "developers/deliveries.html", context)


@command([ADMINISTRATOR])
def remove(request: Request, id: str) -> HttpResponse:
    webhooks.remove(webhooks.read(id), actor=request.person.id)
    return HttpResponseClientRefresh()


@command([ADMINISTRATOR])
def redeliver(request: Request, id: str, number: int) -> HttpResponse:
    webhooks.redeliver(webhooks.read(id), number)
    return HttpResponseClientRefresh()
