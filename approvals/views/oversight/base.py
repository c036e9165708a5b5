"""What the oversight pages share: their tabs, and paging by the address."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from approvals.core import exceptions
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


def number(request: ConsoleRequest, name: str) -> int | None:
    if not (given := request.GET.get(name)):
        return None
    if not (given.isascii() and given.isdecimal() and len(given) < 19):
        raise exceptions.InvalidInput(((name,), "This must be a whole number, 0 or more."))
    return int(given)
