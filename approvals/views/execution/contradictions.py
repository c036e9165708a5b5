"""Closing a contradiction, and the list of those that are closed."""

from collections.abc import Iterable

from django import forms
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from approvals.actions import sepa
from approvals.execution import contradictions
from approvals.execution.models import Contradiction, SepaFile
from approvals.identity.directory import Directory
from approvals.policy.visibility import Viewer
from approvals.proposals.models import Proposal
from approvals.views import paging
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from approvals.views.forms import Form
from audit.proof.canonical import JSON

PAGE_SIZE = 50


class CloseForm(Form):
    reason = forms.CharField(min_length=10, max_length=contradictions.MAX_REASON_LENGTH)


def only_visible[Row: Model](rows: QuerySet[Row], field: str, viewer: Viewer) -> QuerySet[Row]:
    """Leaves out the rows whose field names a proposal or a SEPA file that the person may not see."""
    if viewer.hidden_actions:
        rows = rows.exclude(Exists(Proposal.objects.filter(id=OuterRef(field), action__in=viewer.hidden_actions)))
    if sepa.ACTION in viewer.hidden_actions:
        rows = rows.exclude(Exists(SepaFile.objects.filter(id=OuterRef(field))))
    return rows


def contradiction_rows(page: Iterable[Contradiction], directory: Directory) -> list[JSON]:
    """One without a proposal is about a SEPA file."""
    found = list(page)
    proposals = Proposal.objects.in_bulk([each.about for each in found])
    return [
        {
            "contradiction": each,
            "proposal": proposals.get(each.about),
            "closed_by": each.closed_by and directory.name_of(each.closed_by),
        }
        for each in found
    ]


@get_view(EVERY_ROLE)
def closed(request: ConsoleRequest) -> HttpResponse:
    page = paging.paginate(request, only_visible(contradictions.closed(), "about", request.viewer), PAGE_SIZE)
    return render(request, "execution/closed.html", {"page": page, "rows": contradiction_rows(page, request.directory)})


@post_view(contradictions.ROLES)
def close(request: ConsoleRequest, id: str) -> HttpResponse:
    reason = CloseForm(request.POST).require_valid()["reason"]
    contradictions.close(id if id.isalnum() else "", actor=request.person.id, reason=reason)
    return HttpResponseClientRefresh()
