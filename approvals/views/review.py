"""The review page. All that it says will happen is read from the stored bytes that the fingerprint names."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from approvals.drills import disguise, results
from approvals.intake.models import Revision
from approvals.proposals import access, expiry
from approvals.review import standing
from approvals.review.standing import Choice, Standing
from approvals.views import attachments, changes, knowledge, matter, sentences, signers
from approvals.views.base import EVERY_ROLE, Request, page
from audit import timeline
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.kinds import KINDS
from audit.proof.statuses import Status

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
    contents.fetch([proposal.fingerprint, proposal.assessment])
    each = standing.load([proposal], request.roster, contents)[id]
    context = matter.of(proposal, contents)
    document, status = context["document"], expiry.status_at(proposal, now)
    contents.fetch([document["claims"], *(decision.comment for decision in each.decisions)])
    own = next((decision for decision in reversed(each.decisions) if decision.person == request.person.id), None)

    proposer, (events, events_cut) = proposal.proposer, _history(id)
    if drill := disguise.drills_among([proposal]).get(id):
        if own or status != Status.PROPOSAL:
            context["drill"] = results.result(drill, status, each.decisions)
        else:
            proposer, events = drill.poses_as, disguise.history(events, drill)
    context |= {
        "status": status,
        "proposer": request.roster.name_of(proposer),
        "missing": each.missing,
        "reachable": each.is_reachable,
        "frozen": not proposal.changes_console and request.roster.freeze_on(proposer),
        "decisions": signers.so_far(each, contents),
        "possible": signers.possible(each, now),
        "own": own if own and own.assessment == proposal.assessment else None,
        "needed_after": signers.needed_after(each, request.person),
        "obstacles": {choice.value: each.obstacle(request.person, choice, now) for choice in Choice},
        "events": sentences.read(events, request.roster, here=id),
        "events_cut": events_cut,
    }
    if request.htmx:
        return render(request, "proposal.html#live", context)

    context["claims"] = contents.json(document["claims"], of=id)
    if assessment := context["assessment"]:
        context["checks"] = knowledge.checks(assessment, document["action"])
        if context["gist"]:
            context["payee"] = knowledge.payee(proposal, context["gist"])
        if context["gist"] and proposal.is_unsent:
            context["funds"] = {"budgets": knowledge.funds(proposal, proposer, request.version, now)}
    context |= attachments.listed(document) | _since(request, each, document, contents)
    return render(request, "proposal.html", context)


def _history(id: str) -> tuple[list[timeline.Event], bool]:
    """Refusals are counted apart, so that an agent cannot push the steps off the page by earning many."""
    refusal_kinds = {name for name in KINDS if name.startswith("refusal.")}
    steps = timeline.about(id, _MOST_STEPS, named=KINDS.keys() - refusal_kinds)
    refused = timeline.about(id, _MOST_REFUSALS, named=refusal_kinds)
    is_cut = len(steps) == _MOST_STEPS or len(refused) == _MOST_REFUSALS
    return sorted(steps + refused, key=lambda event: event.id), is_cut


def _since(request: Request, each: Standing, document: JSON, contents: Contents) -> JSON:
    """What changed since the revision that the reviewer last had before them, or else since the last one."""
    proposal, seen = each.proposal, request.GET.get("seen", "")
    number = int(seen) if seen.isdecimal() and len(seen) < 9 else proposal.revision - 1
    earlier = None
    if 0 < number < proposal.revision:
        earlier = Revision.objects.filter(proposal=proposal, number=number).first()
    if not earlier:
        return {}
    documents = contents.json(earlier.fingerprint, of=proposal.id), document
    before, after = (
        {**one, "claims": contents.json(one["claims"], of=proposal.id) | {"salt": ""}} for one in documents
    )
    differences = changes.between(before, after)
    return {
        "earlier": number,
        "earlier_expiry": before["expires_at"],
        "differences": differences[: changes.MOST_SHOWN],
        "more_differences": len(differences) > changes.MOST_SHOWN,
    }
