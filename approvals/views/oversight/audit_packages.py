"""Asks for the audit of a period, shows how far it is, and hands it out."""

from django import forms
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from approvals.identity import time_zone
from approvals.oversight.audit_package import jobs
from approvals.oversight.models import AuditPackage
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view, redirect_page
from approvals.views.forms import Form, NumberField
from approvals.views.oversight import base
from approvals.views.oversight.forms import DateField


class PackageForm(Form):
    first = DateField(_("From"), required=True)
    last = DateField(_("To"), required=True)
    seed = forms.CharField(max_length=200)
    sample_size = NumberField(required=True, least=1, most=jobs.MAX_SAMPLE_SIZE)
    with_log = forms.BooleanField(required=False)

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", _("A period ends on or after its first day."))
        elif first and first > time_zone.today():
            self.add_error("first", _("This period has not begun."))


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    packages = list(AuditPackage.objects.order_by("-requested_at"))
    context = {
        "packages": [(each, request.directory.name_of(each.requested_by)) for each in packages],
        "is_busy": any(each.state in (jobs.State.WAITING, jobs.State.RUNNING) for each in packages),
        "last_year": str(time_zone.today().year - 1),
        "most": str(jobs.MAX_SAMPLE_SIZE),
        "days_kept": jobs.KEPT_FOR.days,
    }
    return base.render_page(request, "oversight/audit.html", context)


@post_view(OVERSEERS)
def create(request: ConsoleRequest) -> HttpResponse:
    jobs.request(actor=request.person.id, **PackageForm(request.POST).require_valid())
    return redirect_page(request, reverse("audit-packages"))


@post_view(OVERSEERS)
def remove(request: ConsoleRequest, id: str) -> HttpResponse:
    jobs.remove(id)
    return redirect_page(request, reverse("audit-packages"))


@get_view(OVERSEERS)
def download(request: ConsoleRequest, id: str) -> HttpResponseBase:
    package, parts = jobs.download(id, actor=request.person.id) if request.method == "GET" else (jobs.ready(id), ())
    disposition = f'attachment; filename="countersign-audit-{package.first}-{package.last}.zip"'
    headers = {"Content-Disposition": disposition, "Content-Length": str(package.size)}
    return StreamingHttpResponse(parts, "application/zip", headers=headers)
