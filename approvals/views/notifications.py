"""How a person is reached, their away dates, and for administrators how the channels fare."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from approvals import refusals
from approvals.identity.models import ADMINISTRATOR
from approvals.notifications import absences, config
from approvals.notifications.audience import CHANNEL
from approvals.notifications.models import Absence, Outlet
from approvals.policy.yamlfile import Mistakes
from approvals.views.base import EVERY_ROLE, Request, command, page
from audit.proof.canonical import JSON


@page(EVERY_ROLE)
def show(request: Request) -> HttpResponse:
    today = timezone.now().date()
    context: JSON = {
        "today": today,
        "absence": Absence.objects.filter(person=request.person.id, last_day__gte=today).first(),
        "administers": ADMINISTRATOR in request.person.roles,
    }
    try:
        settings = config.load()
    except Mistakes as mistakes:
        settings, context["mistakes"] = None, mistakes.messages
    context["mails"] = bool(settings and settings.email)
    if settings and context["administers"]:
        outlets = Outlet.objects.in_bulk()
        mailed = [person for person in request.roster.people.values() if settings.email and person.roles]
        context["outlets"] = [
            *({"name": name, "outlet": outlets.get(CHANNEL + name)} for name in settings.channels),
            *({"name": each.name, "outlet": outlets.get(each.id), "no_address": not each.email} for each in mailed),
        ]
    return render(request, "notifications.html", context)


@command(EVERY_ROLE)
def leave(request: Request) -> HttpResponse:
    absences.leave(refusals.validate(absences.Dates, request.POST.dict()), actor=request.person.id)
    return HttpResponseClientRefresh()


@command(EVERY_ROLE)
def come_back(request: Request) -> HttpResponse:
    absences.come_back(actor=request.person.id)
    return HttpResponseClientRefresh()
