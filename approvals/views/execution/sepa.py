"""The pages for SEPA files and the bank's reports."""

from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRedirect

from approvals.actions import sepa
from approvals.core import exceptions, rate_limits
from approvals.execution.jobs import Job
from approvals.execution.models import BankLine, BankReport, SepaFile
from approvals.execution.sepa import files, line_results, uploads
from approvals.identity.models import TREASURER
from approvals.policy import store
from approvals.proposals.models import Proposal
from approvals.views import forms, paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit import timeline

PAGE_SIZE = 30
_LINES_PER_PAGE = 200
_MAX_EVENTS = 30


def _require_sight_of_transfers(request: ConsoleRequest) -> None:
    if not request.viewer.sees_action(sepa.ACTION):
        raise exceptions.Forbidden("not_concerned", "The policy keeps transfers to groups that you are not in.")


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    _require_sight_of_transfers(request)
    context = {
        "in_use": bool(store.in_force(request.version).sepa_holders),
        "waiting": paging.paginate(request, files.ready_transfers().order_by("due_at", "id"), _LINES_PER_PAGE),
        "sum": files.ready_transfers().aggregate(
            count=Count("id"), total=Sum("amount"), accounts=Count("account", distinct=True)
        ),
        "files": paging.paginate(request, SepaFile.objects.order_by("-made_at", "id"), PAGE_SIZE, parameter="files"),
        "reports": paging.paginate(
            request, BankReport.objects.order_by("-uploaded_at", "id"), PAGE_SIZE, parameter="reports"
        ),
        "may_act": TREASURER in request.person.roles,
    }
    return render(request, "execution/sepa.html", context)


@post_view([TREASURER])
def create_file(request: ConsoleRequest) -> HttpResponse:
    if not (made := files.create_file(actor=request.person.id)):
        raise exceptions.Conflict("nothing_to_send", "No transfer can go now. Each one's page says why not.")
    return _as_download(*made)


def _as_download(id: str, raw: bytes) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"pain.001-{id}.xml") or ""
    return HttpResponse(raw, "application/xml", headers={"Content-Disposition": disposition})


@get_view(EVERY_ROLE)
def file(request: ConsoleRequest, id: str) -> HttpResponse:
    _require_sight_of_transfers(request)
    if not id.isalnum() or not (found := SepaFile.objects.filter(id=id).first()):
        raise exceptions.NotFound("not_found", "There is no such file.")
    transfers = list(Proposal.objects.filter(dispatch__file=id).select_related("dispatch").order_by("due_at"))
    context = {
        "file": found,
        "transfers": transfers,
        "lines": sentences.read(timeline.for_subject(id, _MAX_EVENTS), request.directory),
        "may_act": TREASURER in request.person.roles
        and not files.bank_has_seen(id, [Job(each, each.dispatch) for each in transfers]),
    }
    return render(request, "execution/file.html", context)


@post_view([TREASURER])
def download(request: ConsoleRequest, id: str) -> HttpResponse:
    if "again" not in request.POST:
        raise exceptions.Conflict(
            "downloaded_before", "Giving this file to the bank twice may pay everything in it twice."
        )
    return _as_download(id, files.download_again(id if id.isalnum() else "", actor=request.person.id))


@post_view([TREASURER])
def upload(request: ConsoleRequest) -> HttpResponse:
    if len(chosen := forms.uploaded_files(request)) != 1:
        raise exceptions.InvalidInput(((), "Choose one file."))
    rate_limits.UPLOADS.spend(request.person.id)
    stored, is_new = uploads.upload(forms.read_upload(chosen[0]), actor=request.person.id, name=chosen[0].name or "")
    return HttpResponseClientRedirect(reverse("bank-report", args=[stored.id], query=None if is_new else {"again": 1}))


@get_view(EVERY_ROLE)
def report(request: ConsoleRequest, id: str) -> HttpResponse:
    _require_sight_of_transfers(request)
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
