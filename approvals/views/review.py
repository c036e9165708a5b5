"""The review page. All that it says will happen is read from the stored bytes that the fingerprint names."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRefresh

from approvals import refusals
from approvals.actions import BUILT_IN
from approvals.actions.transfer import Transfer
from approvals.intake.models import Revision
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.review import standing
from approvals.review.standing import Choice, Standing
from approvals.views import changes, sentences
from approvals.views.base import EVERY_ROLE, Request, page
from audit import timeline
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.kinds import KINDS

_MOST_STEPS = 100
_MOST_REFUSALS = 10


@page(EVERY_ROLE)
def show(request: Request, id: str) -> HttpResponse:
    proposal, contents, now = access.read(id), Contents(), timezone.now()
    if request.htmx:
        # The decision must never be for other bytes than the rest of the page shows.
        if request.GET.get("shown") != proposal.assessment:
            return HttpResponseClientRefresh()
        if request.GET.get("status") == proposal.status:
            return HttpResponse(status=204)
    each = standing.load([proposal], request.roster, contents)[id]
    contents.fetch([proposal.fingerprint, *(decision.comment for decision in each.decisions)])
    document = contents.json(proposal.fingerprint, of=id)
    is_transfer = document["action"] == Transfer.name and document["parameters"]
    context = {
        "proposal": proposal,
        "status": expiry.status_at(proposal, now),
        "proposer": request.roster.name_of(proposal.proposer),
        "document": document,
        "transfer": BUILT_IN[Transfer.name].gist(document["parameters"]) if is_transfer else None,
        "claims": contents.json(document["claims"], of=id),
        "assessment": contents.json(proposal.assessment, of=id) if proposal.assessment else None,
        "missing": each.missing,
        "reachable": each.is_reachable,
        "frozen": not proposal.changes_console and request.roster.freeze_on(proposal.proposer),
        "decisions": _decisions(each, contents),
        "obstacles": {choice.value: each.obstacle(request.person, choice, now) for choice in Choice},
        **_history(request, id),
    }
    if request.htmx:
        return render(request, "proposal.html#live", context)
    return render(request, "proposal.html", context | _since(request, proposal, document, contents))


def _history(request: Request, id: str) -> JSON:
    """Refusals are counted apart, so that an agent cannot push the steps off the page by earning many."""
    refusal_kinds = {name for name in KINDS if name.startswith("refusal.")}
    steps = timeline.about(id, _MOST_STEPS, named=KINDS.keys() - refusal_kinds)
    refused = timeline.about(id, _MOST_REFUSALS, named=refusal_kinds)
    return {
        "events": sentences.read(sorted(steps + refused, key=lambda event: event.id), request.roster, here=id),
        "events_cut": len(steps) == _MOST_STEPS or len(refused) == _MOST_REFUSALS,
    }


def _decisions(each: Standing, contents: Contents) -> list[JSON]:
    counted = each.approvals
    # Once something is sent, the approvals behind it stay valid, whatever happens to their keys.
    return [
        {
            "decision": decision,
            "name": each.roster.name_of(decision.person),
            "void": decision.assessment != each.proposal.assessment
            or (decision.choice == Choice.APPROVE and each.proposal.is_unsent and decision not in counted),
            "comment": decision.comment and contents.json(decision.comment, of=each.proposal.id)["text"],
        }
        for decision in each.decisions
    ]


def _since(request: Request, proposal: Proposal, document: JSON, contents: Contents) -> JSON:
    """What changed since the revision that the reviewer last had before them, or else since the last one."""
    seen = request.GET.get("seen", "")
    number = int(seen) if seen.isdecimal() and len(seen) < 9 else proposal.revision - 1
    earlier = None
    if 0 < number < proposal.revision:
        earlier = Revision.objects.filter(proposal=proposal, number=number).first()
    if not earlier:
        return {}
    documents = contents.json(earlier.fingerprint, of=proposal.id), document
    before, after = (
        {**each, "claims": contents.json(each["claims"], of=proposal.id) | {"salt": ""}} for each in documents
    )
    differences = changes.between(before, after)
    return {
        "earlier": number,
        "earlier_expiry": before["expires_at"],
        "differences": differences[: changes.MOST_SHOWN],
        "more_differences": len(differences) > changes.MOST_SHOWN,
    }


@page(EVERY_ROLE)
def document(request: Request, id: str) -> HttpResponse:
    return _download(Contents().raw(access.read(id).fingerprint, of=id), f"{id}.json")


@page(EVERY_ROLE)
def attachment(request: Request, id: str, number: int) -> HttpResponse:
    contents = Contents()
    attached = contents.json(access.read(id).fingerprint, of=id)["attachments"]
    # The digest in the link ties it to the revision that the page showed.
    if number >= len(attached) or request.GET.get("digest") != attached[number]["digest"]:
        raise refusals.NotFound("not_found", "This proposal has no such attachment now. It may have been revised.")
    return _download(contents.raw(attached[number]["digest"], of=id), attached[number]["name"])


def _download(raw: bytes, name: str) -> HttpResponse:
    """Nothing that an agent supplied is ever served as a page."""
    disposition = content_disposition_header(as_attachment=True, filename=name) or "attachment"
    return HttpResponse(raw, "application/octet-stream", headers={"Content-Disposition": disposition})
