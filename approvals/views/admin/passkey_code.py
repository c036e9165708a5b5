"""Whoever confirms an invited person's passkey types the code that they were read. No page shows it to them."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from approvals.control import catalogue
from approvals.control.enrolment import AddPasskey
from approvals.core import exceptions
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.views.base import EVERY_ROLE, ConsoleRequest, post_view
from audit.content import Contents
from audit.proof.canonical import JSON

_SESSION_KEY = "code_matched"


def is_awaited(request: ConsoleRequest, proposal: Proposal, parameters: JSON) -> bool:
    """Whether the page asks for the code before it offers to approve."""
    is_invited = proposal.action == AddPasskey.action and bool(parameters["invited_by"])
    return is_invited and request.session.get(_SESSION_KEY) != proposal.id


@post_view(EVERY_ROLE)
def check(request: ConsoleRequest, id: str) -> HttpResponse:
    if (proposal := access.read(id)).action != AddPasskey.action:
        raise access.not_found()
    change, _replaces = catalogue.parse_document(Contents().json(proposal.fingerprint, of=id))
    if not (isinstance(change, AddPasskey) and change.has_code(request.POST.get("code", ""))):
        detail = _("That is not this passkey's code. Ask again. If it still differs, reject this passkey.")
        raise exceptions.Conflict("wrong_code", detail, subject=id)
    request.session[_SESSION_KEY] = id
    return HttpResponseClientRefresh()
