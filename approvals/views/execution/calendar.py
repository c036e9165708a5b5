"""The payments whose pay dates lie ahead, day by day."""

from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import render

from approvals.execution import scheduled
from approvals.identity import time_zone
from approvals.views import paging
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view

PAGE_SIZE = 100


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    zone = time_zone.at(request.version)
    payments = scheduled.payments().exclude(action__in=request.viewer.hidden_actions)
    page = paging.paginate(request, payments, PAGE_SIZE)
    by_day = scheduled.totals(payments, "day", zone)
    days = [
        {"day": day, "totals": by_day.get(day), "payments": list(group)}
        for day, group in groupby(page, lambda payment: time_zone.day_of(payment.due_at, zone))
    ]
    context = {"page": page, "days": days, "months": scheduled.totals(payments, "month", zone), "zone": zone.key}
    return render(request, "execution/calendar.html", context)
