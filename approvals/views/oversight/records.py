"""Legal hold, erasure and retention; the log's health and those who read it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals.control import catalogue, change_requests
from approvals.identity import agents
from approvals.identity.directory import Directory
from approvals.oversight import health, holds, indexing, readers, retention, witnesses
from approvals.oversight.console_changes import AddReader, ErasePerson, EraseProposal, LiftHold, id_in
from approvals.oversight.erasure import mentions, people, preview
from approvals.oversight.models import Hold, Reader
from approvals.policy.yaml_file import ConfigError
from approvals.proposals import access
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
            (hold, _name_of(hold.covers, directory), directory.name_of(hold.placed_by)) for hold in holds.in_force()
        ],
        "parties": sorted((directory.name_of(id), id) for id in (*directory.people, *directory.agents)),
        "former": [person for person in directory.people.values() if not person.roles and not people.is_erased(person)],
        "days": retention.days(),
        "lines": sentences.read(timeline.newest(_MAX_LISTED, named=[kinds.ERASED.name]), directory),
    }
    return base.render_page(request, "oversight/records.html", context)


def _name_of(covers: str, directory: Directory) -> str:
    return access.read(covers).summary if access.is_id(covers) else directory.name_of(covers)


def _hold_context(directory: Directory, covers: str, hold: Hold | None) -> dict[str, Any]:
    coverage = holds.coverage(directory, covers)
    return {
        "covers": covers,
        "hold": hold,
        "placer": hold and directory.name_of(hold.placed_by),
        "coverage": coverage,
        "parties": coverage and sorted(map(directory.name_of, coverage.parties)),
    }


@get_view(OVERSEERS)
def preview_hold(request: ConsoleRequest) -> HttpResponse:
    """Before a hold is placed or, with `hold`, before it is lifted."""
    hold = holds.find(request.GET["hold"]) if "hold" in request.GET else None
    covers = hold.covers if hold else id_in(request.GET.get("covers", ""))
    holds.check_subject(request.directory, covers)
    context = _hold_context(request.directory, covers, hold) | {"action": "lift_hold" if hold else "place_hold"}
    return render(request, "oversight/hold.html", context)


@get_view(OVERSEERS)
def preview_proposal_erasure(request: ConsoleRequest) -> HttpResponse:
    id = id_in(request.GET.get("proposal", ""))
    context = {
        "action": "erase_proposal",
        "order": {"proposal": id},
        "label": _("Propose erasing this proposal"),
        "preview": preview.of_proposal(Contents(), id),
    }
    return render(request, "oversight/erasure.html", context)


@get_view(OVERSEERS)
def preview_person_erasure(request: ConsoleRequest) -> HttpResponse:
    person = request.directory.person(request.GET.get("person", ""))
    context = {
        "action": "erase_person",
        "order": {"person": person.id},
        "label": _("Propose erasing this person"),
        "preview": preview.of_person(Contents(), person),
    }
    return render(request, "oversight/erasure.html", context)


@get_view(OVERSEERS)
def preview_proposed(request: ConsoleRequest, id: str) -> HttpResponse:
    """What a proposed erasure, or the lifting of a hold, would do if it were signed now."""
    contents, proposal = Contents(), access.read(id)
    if not proposal.changes_console:
        raise access.not_found()
    change = catalogue.parse_document(contents.json(proposal.fingerprint, of=id))[0]
    if isinstance(change, LiftHold):
        context = _hold_context(request.directory, change.covers, holds.find(change.hold))
        return render(request, "oversight/hold_coverage.html", context)
    if isinstance(change, EraseProposal):
        found = preview.of_proposal(contents, change.proposal)
    elif isinstance(change, ErasePerson):
        found = preview.of_person(contents, request.directory.person(change.person))
    else:
        raise access.not_found()
    chosen = mentions.chosen(found.mentions, change.texts)
    context = {
        "preview": found,
        "chosen": chosen,
        "not_chosen": [each for each in found.mentions if each not in chosen],
    }
    return render(request, "oversight/erasure_preview.html", context)


@get_view(OVERSEERS)
def log_health(request: ConsoleRequest) -> HttpResponse:
    indexing.update_for_page()
    context: dict[str, Any] = {
        "health": health.current(),
        "key": str(keys.log_signer().verifier_key),
        "readers": Reader.objects.filter(revoked_at=None).select_related("visit").order_by("added_at"),
        "lines": sentences.read(timeline.newest(_MAX_LISTED, named=[kinds.EXPORTED.name]), request.directory),
    }
    try:
        context["witnesses"] = witnesses.states()
    except ConfigError as mistakes:
        context["witness_mistakes"] = str(mistakes)
    return base.render_page(request, "oversight/health.html", context)


@post_view(OVERSEERS)
def add_reader(request: ConsoleRequest) -> HttpResponse:
    token = readers.new_token()
    proposal = change_requests.request_change(
        forms.parse_change(AddReader, request.POST, digest=agents.token_digest(token)), actor=request.person.id
    )
    return render(request, "admin/secret.html", {"secret": token, "proposal": proposal})
