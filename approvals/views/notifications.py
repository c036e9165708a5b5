"""How a person is reached, their away dates, and for administrators how the channels fare."""

from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from approvals.core import validation
from approvals.identity import time_zone
from approvals.identity.models import ADMINISTRATOR
from approvals.notifications import absences, config
from approvals.notifications.models import Outlet
from approvals.notifications.recipients import CHANNEL
from approvals.policy.yaml_file import ConfigError
from approvals.views import stand_ins
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit.proof.canonical import JSON


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    absence = absences.upcoming(request.person.id)
    context: JSON = {
        "today": time_zone.today(),
        "zone": time_zone.at(request.version),
        "absence": absence,
        "absence_version": absences.version_of(absence),
        "administers": ADMINISTRATOR in request.person.roles,
    }
    try:
        settings = config.load()
    except ConfigError as mistakes:
        settings, context["mistakes"] = None, mistakes.messages
    context["mails"] = bool(settings and settings.email)
    if settings and context["administers"]:
        outlets = Outlet.objects.in_bulk()
        mailed = [person for person in request.directory.people.values() if settings.email and person.roles]
        context["outlets"] = [
            *({"name": name, "outlet": outlets.get(CHANNEL + name)} for name in settings.channels),
            *({"name": each.name, "outlet": outlets.get(each.id), "no_address": not each.email} for each in mailed),
        ]
    return render(request, "notifications.html", context | stand_ins.own_context(request.person, request.directory))


@post_view(EVERY_ROLE)
def start_absence(request: ConsoleRequest) -> HttpResponse:
    dates = validation.validate(absences.Dates, request.POST.dict())
    absences.start(dates, actor=request.person.id, based_on=request.POST.get("based_on", ""))
    return HttpResponseClientRefresh()


@post_view(EVERY_ROLE)
def end_absence(request: ConsoleRequest) -> HttpResponse:
    absences.end(actor=request.person.id, based_on=request.POST.get("based_on", ""))
    return HttpResponseClientRefresh()
