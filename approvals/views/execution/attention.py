"""The list of sent proposals that a person should look into, and the form that settles one."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from approvals.control import change_requests
from approvals.control.settlement import Settle
from approvals.execution import attention, restore
from approvals.intake import attachments
from approvals.views import forms, paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from audit import timeline
from audit.proof import kinds
from audit.proof.canonical import JSON

PAGE_SIZE = 50
_LOST_PER_PAGE = 1000
_MAX_ATTEMPTS_SHOWN = 6
_ATTEMPT_KINDS = [name for name in kinds.KINDS if name.startswith("execution.")]


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    directory = request.directory

    def attempts(id: str) -> list[sentences.Line]:
        return sentences.read(timeline.for_subject(id, _MAX_ATTEMPTS_SHOWN, named=_ATTEMPT_KINDS), directory, here=id)

    def newest(*named: kinds.Kind) -> list[sentences.Line]:
        events = timeline.newest(PAGE_SIZE, named=[kind.name for kind in named])
        hidden = request.viewer.hidden_among(event.subject for event in events)
        return sentences.read([event for event in events if event.subject not in hidden], directory)

    page = paging.paginate(request, attention.unresolved().exclude(action__in=request.viewer.hidden_actions), PAGE_SIZE)
    context: JSON = {
        "page": page,
        "rows": [{"proposal": proposal, "lines": attempts(proposal.id)} for proposal in page],
        "contradictions": newest(kinds.CONTRADICTED),
        "returns": newest(kinds.RETURNED, kinds.FILE_DOWNLOADED_AGAIN),
    }
    if any(freeze.after_restore for freeze in directory.freezes):
        context |= {
            "restored": True,
            "pending_checks": restore.pending_checks().count(),
            "lost": paging.paginate(request, attention.lost_in_restore(), _LOST_PER_PAGE, parameter="lost"),
        }
    return render(request, "execution/attention.html", context)


@post_view(Settle.roles)
def settle(request: ConsoleRequest) -> HttpResponse:
    change, actor = forms.parse_change(Settle, request.POST), request.person.id
    files = [
        attachments.upload(
            forms.read_upload(file), actor=actor, name=file.name or "", media_type=file.content_type or ""
        ).id
        for file in request.FILES.getlist("file")
    ]
    proposal = change_requests.request_change(change, actor=actor, attachment_ids=files)
    return HttpResponseClientRedirect(proposal.get_absolute_url() if proposal else reverse("execution"))
