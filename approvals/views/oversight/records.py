"""Legal hold, erasure and retention; the log's health and those who read it."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.control import requests
from approvals.identity import agents
from approvals.oversight import erasure, forgetting, health, holds, indexing, mentions, readers, retention
from approvals.oversight.console_changes import AddReader, id_in
from approvals.oversight.models import Reader
from approvals.proposals.models import Proposal
from approvals.views import sentences
from approvals.views.admin.changes import from_form
from approvals.views.base import OVERSEERS, Request, command, page
from approvals.views.oversight import frame
from audit import keys, timeline
from audit.content import Contents
from audit.proof import kinds

_MOST_LISTED = 10


@page(OVERSEERS)
def show(request: Request) -> HttpResponse:
    roster = request.roster
    context = {
        "holds": [(hold, roster.name_of(hold.covers), roster.name_of(hold.placed_by)) for hold in holds.in_force()],
        "parties": sorted((roster.name_of(id), id) for id in (*roster.people, *roster.agents)),
        "former": [
            person for person in roster.people.values() if not person.roles and not forgetting.is_erased(person)
        ],
        "days": retention.days(),
        "lines": sentences.read(timeline.newest(_MOST_LISTED, named=[kinds.ERASED.name]), roster),
    }
    return frame.show(request, "oversight/records.html", context)


@page(OVERSEERS)
def preview_proposal_erasure(request: Request) -> HttpResponse:
    contents, id = Contents(), id_in(request.GET.get("proposal", ""))
    erasure.check(contents, id)
    context = {
        "action": "erase_proposal",
        "order": {"proposal": id},
        "label": _("Propose erasing this proposal"),
        "proposals": Proposal.objects.filter(id__in={id, *erasure.dependents(contents, [id])}).order_by("submitted_at"),
        "mentions": mentions.of_proposal(contents, id),
    }
    return render(request, "oversight/erasure.html", context)


@page(OVERSEERS)
def preview_person_erasure(request: Request) -> HttpResponse:
    contents, person = Contents(), request.roster.person(request.GET.get("person", ""))
    forgetting.check(contents, person)
    context = {
        "action": "erase_person",
        "order": {"person": person.id},
        "label": _("Propose erasing this person"),
        "person": person,
        "comments": len({digest for _proposal, digest in forgetting.comments(person)}),
        "proposals": forgetting.additions(contents, person),
        "mentions": mentions.of_person(contents, person),
    }
    return render(request, "oversight/erasure.html", context)


@page(OVERSEERS)
def log_health(request: Request) -> HttpResponse:
    indexing.freshen()
    context = {
        "health": health.now(),
        "key": str(keys.log_signer().verifier_key),
        "readers": Reader.objects.filter(revoked_at=None).select_related("visit").order_by("added_at"),
        "lines": sentences.read(timeline.newest(_MOST_LISTED, named=[kinds.EXPORTED.name]), request.roster),
    }
    return frame.show(request, "oversight/health.html", context)


@command(OVERSEERS)
def add_reader(request: Request) -> HttpResponse:
    token = readers.new_token()
    proposal = requests.ask(from_form(AddReader, request.POST, digest=agents.digest_of(token)), actor=request.person.id)
    return render(request, "admin/secret.html", {"secret": token, "proposal": proposal})
