"""What the oversight pages share."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from approvals.views.base import ConsoleRequest, oversees

PAGE_SIZE = 50
_TABS = {
    "timeline": _("Timeline"),
    "search": _("Search"),
    "reconciliation": _("Reconciliation"),
    "oversight": _("Oversight"),
    "who-could-approve": _("Who could approve"),
    "audit-packages": _("Audit"),
    "records": _("Holds and erasure"),
    "log-health": _("Log health"),
}
_FINANCE_TABS = ("search", "reconciliation")


def render_page(request: ConsoleRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    has_errors = "form" in context and context["form"].errors
    tabs = {name: label for name, label in _TABS.items() if name in _FINANCE_TABS or oversees(request.person)}
    return render(request, template, {"oversight_tabs": tabs, **context}, status=422 if has_errors else 200)
