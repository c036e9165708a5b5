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


def render_page(request: ConsoleRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    has_errors = "form" in context and context["form"].errors
    return render(request, template, {"oversight_tabs": _TABS, **context}, status=422 if has_errors else 200)
