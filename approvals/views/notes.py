"""Takes a note on a proposal. The page follows its proposal, and so shows the note without a reload."""

from django.http import HttpResponse
from django_htmx.http import trigger_client_event

from approvals.core import validation
from approvals.proposals import access
from approvals.review import notes
from approvals.views.base import EVERY_ROLE, ConsoleRequest, post_view


@post_view(EVERY_ROLE)
def write(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal, text = access.read(id), request.POST.get("note", "").replace("\r\n", "\n")
    notes.write(proposal.id, validation.validate(notes.NoteInput, {"note": text}), actor=request.person.id)
    return trigger_client_event(HttpResponse(), "form:clear")
