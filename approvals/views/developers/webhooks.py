"""Where agents have their changes posted, and how that is going."""

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from approvals.feed import webhooks
from approvals.identity.models import ADMINISTRATOR
from approvals.views import forms, live
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view
from audit.seals import intact


@get_view(OVERSEERS)
def overview(request: ConsoleRequest) -> HttpResponse:
    rows = [
        {
            "webhook": webhook,
            "agent": request.directory.name_of(webhook.agent),
            "delivery": webhooks.most_troubled_delivery(webhook),
        }
        for webhook in intact(webhooks.live())
    ]
    return render(request, "developers/webhooks.html", {"rows": rows, "section": "webhooks"})


@get_view(OVERSEERS)
def log(request: ConsoleRequest, id: str) -> HttpResponse:
    webhook, given = webhooks.read(id), forms.DeliveriesForm(request.GET).valid_fields()
    found = webhooks.deliveries_of(webhook, **given)
    live_version = live.version(
        webhook.removed_at, [(each.place, each.state, each.attempts) for each, _change in found]
    )
    if unchanged := live.unchanged(request, live_version):
        return unchanged
    context = {
        "live_version": live_version,
        "webhook": webhook,
        "agent": request.directory.name_of(webhook.agent),
        "deliveries": found,
        "state": given.get("state"),
        "older": found[-1][0].place if len(found) == webhooks.PAGE_SIZE else None,
        "may_edit": ADMINISTRATOR in request.person.roles and not webhook.removed_at,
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
