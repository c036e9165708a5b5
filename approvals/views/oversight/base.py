"""What the oversight pages share."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from approvals.views.base import ConsoleRequest

PAGE_SIZE = 50
_TABS = {
    "timeline": _("Timeline"),
    "search": _("Search"),
    "oversight": _("Oversight"),
    "who-could-approve": _("Who could approve"),
    "records": _("Holds and erasure"),
    "log-health": _("Log health"),
}


def show(request: ConsoleRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    mistaken = "form" in context and context["form"].errors
    return render(request, template, {"places": _TABS, **context}, status=422 if mistaken else 200)
