from datetime import timedelta

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from approvals.control import change_requests
from approvals.control.settlement import Settle
from approvals.execution import restore
from approvals.execution.models import Dispatch, RestoreCheck
from approvals.intake import attachments
from approvals.proposals.models import Proposal
from approvals.views import forms, paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit import timeline
from audit.proof import kinds
from audit.proof.canonical import JSON
from audit.proof.statuses import ENDINGS, Status

_MOST = 50
_OVERDUE = timedelta(days=3)
_ATTEMPTS = [kind.name for kind in kinds.KINDS.values() if kind.name.startswith("execution.")]


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    troubled = Q(status=Status.INDETERMINATE) | Q(
        Q(sent_at__lt=timezone.now() - _OVERDUE) | Q(dispatch__step=Dispatch.Step.RETRY), status=Status.EXECUTING
    )
    unknown = Proposal.objects.filter(troubled, status__in=(Status.INDETERMINATE, Status.EXECUTING))
    # Unknown outcomes before what is merely slow, and the newest first.
    listed = paging.paginate(request, unknown.order_by("-status", "-sent_at", "id"), _MOST)
    rows = [
        {
            "proposal": each,
            "lines": sentences.read(timeline.for_subject(each.id, 6, named=_ATTEMPTS), request.directory, here=each.id),
        }
        for each in listed
    ]
    context: JSON = {"rows": rows, "listed": listed}
    for name, named in (
        ("contradictions", [kinds.CONTRADICTED]),
        ("returns", [kinds.RETURNED, kinds.FILE_DOWNLOADED_AGAIN]),
    ):
        context[name] = sentences.read(timeline.newest(_MOST, named=[kind.name for kind in named]), request.directory)
    if any(freeze.after_restore for freeze in request.directory.freezes):
        known = Proposal.objects.exclude(status__in=ENDINGS).values("id")
        forgotten = RestoreCheck.objects.filter(was_sent=True).exclude(proposal__in=known)
        context |= {"restored": True, "unasked": restore.pending_checks().count(), "forgotten": forgotten[:1000]}
    return render(request, "execution/attention.html", context)


@post_view(Settle.roles)
def settle(request: ConsoleRequest) -> HttpResponse:
    wanted, actor = forms.parse_change(Settle, request.POST), request.person.id
    files = [
        attachments.upload(
            forms.read_upload(file), actor=actor, name=file.name or "", media_type=file.content_type or ""
        ).id
        for file in request.FILES.getlist("file")
    ]
    proposal = change_requests.request_change(wanted, actor=actor, attachment_ids=files)
    return HttpResponseClientRedirect(proposal.get_absolute_url() if proposal else reverse("execution"))
