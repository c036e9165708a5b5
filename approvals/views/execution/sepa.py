"""What is ready for the bank, the files that went there, and its reports."""

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from approvals.actions import sepa
from approvals.core import exceptions, rate_limits
from approvals.execution.models import BankLine, BankReport, SepaFile
from approvals.execution.sepa import line_results, selection, uploads
from approvals.identity.models import TREASURER
from approvals.policy import store
from approvals.proposals.models import Proposal
from approvals.views import forms, paging
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view

PAGE_SIZE = 30
_LINES_PER_PAGE = 200


def require_sight_of_transfers(request: ConsoleRequest) -> None:
    if not request.viewer.sees_action(sepa.ACTION):
        raise exceptions.Forbidden("not_concerned", "The policy keeps transfers to groups that you are not in.")


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    require_sight_of_transfers(request)
    now = timezone.now()
    waiting = paging.paginate(request, selection.ready_transfers(now), _LINES_PER_PAGE)
    selections = selection.next_files(now, request.directory)
    context = {
        "in_use": bool(store.in_force(request.version).sepa_holders),
        "waiting": waiting,
        "selections": selections,
        "left_out": waiting.paginator.count - sum(len(each.ids) for each in selections),
        "shown_at": now.isoformat(),
        "files": paging.paginate(request, SepaFile.objects.order_by("-made_at", "id"), PAGE_SIZE, parameter="files"),
        "reports": paging.paginate(
            request, BankReport.objects.order_by("-uploaded_at", "id"), PAGE_SIZE, parameter="reports"
        ),
        "may_act": TREASURER in request.person.roles,
    }
    return render(request, "execution/sepa.html", context)


@post_view([TREASURER])
def upload(request: ConsoleRequest) -> HttpResponse:
    if len(chosen := forms.uploaded_files(request)) != 1:
        raise exceptions.InvalidInput(((), "Choose one file."))
    rate_limits.UPLOADS.spend(request.person.id)
    stored, is_new = uploads.upload(
        forms.read_upload(chosen[0]),
        actor=request.person.id,
        name=chosen[0].name or "",
        keep_open="keep_open" in request.POST,
    )
    return HttpResponseClientRedirect(reverse("bank-report", args=[stored.id], query=None if is_new else {"again": 1}))


@get_view(EVERY_ROLE)
def report(request: ConsoleRequest, id: str) -> HttpResponse:
    require_sight_of_transfers(request)
    if not id.isalnum() or not (found := BankReport.objects.filter(id=id).first()):
        raise exceptions.NotFound("not_found", "There is no such report.")
    lines = BankLine.objects.filter(report=found)
    counts = dict(lines.values_list("result").annotate(Count("number")))
    summaries = dict(Proposal.objects.filter(id__in=lines.values("about")).values_list("id", "summary"))
    groups = []
    for result in filter(counts.get, line_results.BY_IMPORTANCE):
        # Those that name something of ours come first: a statement is full of other people's business.
        ordered = lines.filter(result=result).order_by("-about", "number")
        page = paging.paginate(request, ordered, _LINES_PER_PAGE, parameter=result.value)
        rows = [(line, summaries.get(line.about)) for line in page]
        groups.append({"title": result.label, "page": page, "rows": rows})
    context = {"report": found, "by": request.directory.name_of(found.uploaded_by), "groups": groups}
    return render(request, "execution/report.html", context)
