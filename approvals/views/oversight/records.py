"""Legal hold, erasure and retention; the log's health and those who read it."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.control import change_requests
from approvals.identity import agents
from approvals.oversight import health, holds, indexing, readers, retention
from approvals.oversight.console_changes import AddReader, id_in
from approvals.oversight.erasure import mentions, people, proposals
from approvals.oversight.models import Reader
from approvals.proposals.models import Proposal
from approvals.views import forms, sentences
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view, post_view
from approvals.views.oversight import base
from audit import keys, timeline
from audit.content import Contents
from audit.proof import kinds

_MAX_LISTED = 10


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    directory = request.directory
    context = {
        "holds": [
            (hold, directory.name_of(hold.covers), directory.name_of(hold.placed_by)) for hold in holds.in_force()
        ],
        "parties": sorted((directory.name_of(id), id) for id in (*directory.people, *directory.agents)),
        "former": [person for person in directory.people.values() if not person.roles and not people.is_erased(person)],
        "days": retention.days(),
        "lines": sentences.read(timeline.newest(_MAX_LISTED, named=[kinds.ERASED.name]), directory),
    }
    return base.render_page(request, "oversight/records.html", context)


@get_view(OVERSEERS)
def preview_proposal_erasure(request: ConsoleRequest) -> HttpResponse:
    contents, id = Contents(), id_in(request.GET.get("proposal", ""))
    proposals.check(contents, id)
    context = {
        "action": "erase_proposal",
        "order": {"proposal": id},
        "label": _("Propose erasing this proposal"),
        "proposals": Proposal.objects.filter(id__in={id, *proposals.dependents(contents, [id])}).order_by(
            "submitted_at"
        ),
        "mentions": mentions.of_proposal(contents, id),
    }
    return render(request, "oversight/erasure.html", context)


@get_view(OVERSEERS)
def preview_person_erasure(request: ConsoleRequest) -> HttpResponse:
    contents, person = Contents(), request.directory.person(request.GET.get("person", ""))
    people.check(contents, person)
    context = {
        "action": "erase_person",
        "order": {"person": person.id},
        "label": _("Propose erasing this person"),
        "person": person,
        "comments": len({digest for _proposal, digest in people.comments(person)}),
        "proposals": people.additions(contents, person),
        "mentions": mentions.of_person(contents, person),
    }
    return render(request, "oversight/erasure.html", context)


@get_view(OVERSEERS)
def log_health(request: ConsoleRequest) -> HttpResponse:
    indexing.update_for_page()
    context = {
        "health": health.current(),
        "key": str(keys.log_signer().verifier_key),
        "readers": Reader.objects.filter(revoked_at=None).select_related("visit").order_by("added_at"),
        "lines": sentences.read(timeline.newest(_MAX_LISTED, named=[kinds.EXPORTED.name]), request.directory),
    }
    return base.render_page(request, "oversight/health.html", context)


@post_view(OVERSEERS)
def add_reader(request: ConsoleRequest) -> HttpResponse:
    token = readers.new_token()
    proposal = change_requests.request_change(
        forms.parse_change(AddReader, request.POST, digest=agents.token_digest(token)), actor=request.person.id
    )
    return render(request, "admin/secret.html", {"secret": token, "proposal": proposal})
