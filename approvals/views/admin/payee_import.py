"""Importing suppliers: the upload, its preview, and the rows on the proposal's page."""

from django import template
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from approvals.control import payee_import
from approvals.control.payees_and_budgets import PROPOSE_PAYEES
from approvals.core import exceptions
from approvals.policy.payee_import import plan
from approvals.views import forms, paging
from approvals.views.admin import pages
from approvals.views.base import ConsoleRequest, get_view, post_view
from audit.proof.canonical import JSON

ROWS_PER_PAGE = 100

register = template.Library()


@post_view(PROPOSE_PAYEES)
def upload(request: ConsoleRequest) -> HttpResponse:
    if len(chosen := request.FILES.getlist("file")) != 1:
        raise exceptions.InvalidInput(((), "Choose one CSV or XLSX file."))
    [file] = chosen
    stored = payee_import.upload(
        forms.read_upload(file), actor=request.person.id, name=file.name or "", media_type=file.content_type or ""
    )
    return HttpResponseClientRedirect(reverse("payee-import", args=[stored.id]))


@get_view(PROPOSE_PAYEES)
def preview(request: ConsoleRequest, id: str) -> HttpResponse:
    found = payee_import.preview(id, actor=request.person.id)
    context = {
        "preview": found,
        "parameters": found.change.model_dump(),
        "headings": [found.table.heading(field) for field in found.table.positions],
        "bad": paging.paginate(request, found.bad, ROWS_PER_PAGE, parameter="bad"),
    }
    return pages.render_page(request, "payee_import", "payees", context)


@post_view(PROPOSE_PAYEES)
def propose(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal = payee_import.propose(
        id,
        actor=request.person.id,
        shown=request.POST.get("shown", ""),
        leave_out_bad_rows="leave_out" in request.POST,
    )
    return HttpResponseClientRedirect(proposal.get_absolute_url()) if proposal else HttpResponseClientRefresh()


@register.filter
def import_pages(parameters: JSON, request: HttpRequest) -> dict[str, paging.Page]:
    """A page of the entries of each kind."""
    return {
        kind: paging.paginate(
            request, [entry for entry in parameters["entries"] if entry["kind"] == kind], ROWS_PER_PAGE, parameter=kind
        )
        for kind in plan.KINDS
    }
