"""The list of sent proposals that a person should look into, and the form that settles one."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from approvals.control import change_requests
from approvals.control.settlement import Settle
from approvals.execution import attention, contradictions, restore
from approvals.intake import attachments
from approvals.proposals import set_aside
from approvals.views import forms, paging, sentences
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view
from approvals.views.execution.contradictions import contradiction_rows, only_visible
from audit import timeline
from audit.models import Entry
from audit.proof import kinds
from audit.proof.canonical import JSON

PAGE_SIZE = 50
_EVENTS_PER_PAGE = 20
_LOST_PER_PAGE = 1000
_MAX_ATTEMPTS_SHOWN = 6
_ATTEMPT_KINDS = [name for name in kinds.KINDS if name.startswith("execution.")]


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    directory = request.directory

    def attempts(id: str) -> list[sentences.Line]:
        return sentences.read(timeline.for_subject(id, _MAX_ATTEMPTS_SHOWN, named=_ATTEMPT_KINDS), directory, here=id)

    events = Entry.objects.filter(kind__in=[kinds.RETURNED.name, kinds.FILE_DOWNLOADED_AGAIN.name]).order_by("-id")
    events = only_visible(events, "subject", request.viewer)
    returns = paging.paginate(request, events.values_list("id", flat=True), _EVENTS_PER_PAGE, parameter="returns")
    visible = only_visible(contradictions.still_open(), "about", request.viewer)
    still_open = paging.paginate(request, visible, PAGE_SIZE, parameter="contradictions")
    page = paging.paginate(request, attention.unresolved().exclude(action__in=request.viewer.hidden_actions), PAGE_SIZE)
    failing = set_aside.current().exclude(proposal__action__in=request.viewer.hidden_actions)
    context: JSON = {
        "set_aside": paging.paginate(request, failing.select_related("proposal"), PAGE_SIZE, parameter="set_aside"),
        "page": page,
        "rows": [{"proposal": proposal, "lines": attempts(proposal.id)} for proposal in page],
        "contradictions": still_open,
        "contradiction_rows": contradiction_rows(still_open, directory),
        "may_close": not request.person.roles.keys().isdisjoint(contradictions.ROLES),
        "returns": returns,
        "return_lines": sentences.read(timeline.events_of(events.filter(id__in=list(returns))), directory),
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
    uploaded = forms.uploaded_files(request)
    change, actor = forms.parse_change(Settle, request.POST), request.person.id
    files = [
        attachments.upload(
            forms.read_upload(file), actor=actor, name=file.name or "", media_type=file.content_type or ""
        ).id
        for file in uploaded
    ]
    proposal = change_requests.request_change(change, actor=actor, attachment_ids=files)
    return HttpResponseClientRedirect(proposal.get_absolute_url() if proposal else reverse("execution"))
