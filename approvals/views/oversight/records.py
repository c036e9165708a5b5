"""Legal hold, erasure and retention; the log's health and those who read it."""

from django.http import HttpResponse
from django.shortcuts import render

from approvals.control import requests
from approvals.identity import agents
from approvals.oversight import forgetting, health, holds, indexing, readers, retention
from approvals.oversight.console_changes import AddReader
from approvals.oversight.models import Reader
from approvals.views import sentences
from approvals.views.admin.changes import from_form
from approvals.views.base import OVERSEERS, Request, command, page
from approvals.views.oversight import frame
from audit import keys, timeline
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
