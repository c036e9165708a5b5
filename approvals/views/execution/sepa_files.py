"""Downloading a SEPA file, and its page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRefresh

from approvals.control import pending
from approvals.control.settlement import ReplaceFile
from approvals.core import exceptions
from approvals.execution import contradictions
from approvals.execution.sepa import files, replacement, selection
from approvals.identity.models import TREASURER
from approvals.views import paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from approvals.views.execution.contradictions import contradiction_rows
from approvals.views.execution.sepa import require_sight_of_transfers
from approvals.views.forms import Form
from audit import timeline
from audit.models import Entry

_TRANSFERS_PER_PAGE = 200
_EVENTS_PER_PAGE = 30


class DigestForm(Form):
    digest = forms.RegexField(r"^[0-9a-f]{32}$")


class SelectionForm(DigestForm):
    at = forms.DateTimeField()
    account = forms.CharField()


@post_view([TREASURER])
def create(request: ConsoleRequest) -> HttpResponse:
    shown = files.Shown(**SelectionForm(request.POST).require_valid()) if "digest" in request.POST else None
    return _as_download(files.create_file(actor=request.person.id, shown=shown))


@post_view([TREASURER])
def download_again(request: ConsoleRequest, id: str) -> HttpResponse:
    if "again" not in request.POST:
        raise exceptions.Conflict(
            "downloaded_before", "Giving this file to the bank twice may pay everything in it twice."
        )
    return _as_download(files.download_again(id, actor=request.person.id))


@post_view([TREASURER])
def replace(request: ConsoleRequest, id: str) -> HttpResponse:
    digest = DigestForm(request.POST).require_valid()["digest"]
    return _as_download(replacement.create_replacement(id, actor=request.person.id, digest=digest))


@post_view([TREASURER])
def let_fail(request: ConsoleRequest, id: str) -> HttpResponse:
    replacement.let_fail(id, actor=request.person.id)
    return HttpResponseClientRefresh()


def _as_download(file: files.Download) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"pain.001-{file.id}.xml") or ""
    return HttpResponse(file.content, "application/xml", headers={"Content-Disposition": disposition})


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest, id: str) -> HttpResponse:
    require_sight_of_transfers(request)
    file, is_treasurer = files.get(id), TREASURER in request.person.roles
    entries = Entry.objects.filter(subject=id).order_by("id")
    history = paging.paginate(request, entries.values_list("id", flat=True), _EVENTS_PER_PAGE, parameter="history")
    is_replaceable = not replacement.why_not_replaceable(file)
    transfers = paging.paginate(request, files.transfers_in(file), _TRANSFERS_PER_PAGE)
    warnings = contradictions.still_open().filter(about__in=[id, *(each.id for each in transfers)])
    context = {
        "file": file,
        "transfers": transfers,
        "history": history,
        "lines": sentences.read(timeline.events_of(entries.filter(id__in=list(history))), request.directory),
        "contradictions": contradiction_rows(warnings, request.directory),
        "other_versions": file.versions().exclude(id=id).order_by("made_at"),
        "may_download": is_treasurer and files.may_download_again(file),
        "pending": pending.changes(ReplaceFile, file=id),
        "may_give_up": is_replaceable and not request.person.roles.keys().isdisjoint(ReplaceFile.roles),
        "may_let_fail": is_treasurer and file.is_kept_open,
        "is_treasurer": is_treasurer,
    }
    if is_replaceable and file.given_up_at:
        context["replacement"] = selection.select(list(replacement.open_transfers(file)), replacing=id)
    return render(request, "execution/file.html", context)
