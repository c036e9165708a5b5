"""The review page. All that it says will happen is read from the stored bytes that the fingerprint names."""

from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from approvals.drills import disguise, results
from approvals.intake.models import Revision
from approvals.policy import current
from approvals.policy.facts import Snapshot
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.review import approval_state, effects
from approvals.review.approval_state import ApprovalState, Choice
from approvals.views import attachments, forms, proposal_context, proposal_facts, revision_diff, sentences, signers
from approvals.views.admin import passkey_code
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit import timeline
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.kinds import KINDS
from audit.proof.statuses import Status

_MAX_STEPS = 100
_MAX_REFUSALS = 10


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal, contents, now = access.read(id), Contents(), timezone.now()
    given = forms.ReviewForm(request.GET).valid_fields()
    if request.htmx:
        # The decision must never be for other bytes than the rest of the page shows.
        if given.get("shown") != proposal.assessment:
            return HttpResponseClientRefresh()
        if given.get("status") == proposal.status:
            return HttpResponse(status=204)
    contents.fetch([proposal.fingerprint, proposal.assessment])
    state = approval_state.load([proposal], request.directory, contents)[id]
    context = proposal_context.build(proposal, contents)
    document, status = context["document"], expiry.status_at(proposal, now)
    contents.fetch([document["claims"], *(decision.comment for decision in state.decisions)])
    own = next((decision for decision in reversed(state.decisions) if decision.person == request.person.id), None)

    proposer, (events, events_cut) = proposal.proposer, _history(id)
    if drill := disguise.drills_among([proposal]).get(id):
        if own or status != Status.PROPOSAL:
            context["drill"] = results.result(drill, status, state.decisions)
        else:
            proposer, events = drill.poses_as, disguise.history(events, drill)
    context |= {
        "status": status,
        "proposer": request.directory.name_of(proposer),
        "missing": state.missing,
        "reachable": state.is_reachable,
        "frozen": not proposal.changes_console and request.directory.freeze_on(proposer),
        "decisions": signers.decisions(state, contents),
        "possible": signers.eligible(state, now),
        "own": own if own and own.assessment == proposal.assessment else None,
        "needed_after": state.missing_after(request.person),
        "effect": status == Status.PROPOSAL and _effect(request, state, contents, now),
        "refusals": {choice.value: state.refusal_for(request.person, choice, now) for choice in Choice},
        "events": sentences.read(events, request.directory, here=id),
        "events_cut": events_cut,
        "awaits_code": passkey_code.is_awaited(request, proposal, document["parameters"]),
    }
    if request.htmx:
        return render(request, "proposal.html#live", context)

    context["claims"] = contents.json(document["claims"], of=id)
    if assessment := context["assessment"]:
        context["checks"] = proposal_facts.checks(assessment, document["action"])
        if context["payment"] and context["payment"].account:
            context["payee"] = proposal_facts.payee_history(proposal, context["payment"], request.viewer)
        if context["payment"] and proposal.is_unsent:
            context["funds"] = {"budgets": proposal_facts.budget_rows(proposal, proposer, request.version, now)}
    context |= attachments.page_context(document) | _changes_since(given.get("seen"), proposal, document, contents)
    return render(request, "proposal.html", context)


def _effect(request: ConsoleRequest, state: ApprovalState, contents: Contents, now: datetime) -> effects.Effect:
    snapshot = Snapshot(request.version, request.directory, now, Totals())
    verdicts = current.load([state.proposal], contents, snapshot)
    return effects.of_approving(request.person, [state], verdicts, snapshot)[state.proposal.id]


def _history(id: str) -> tuple[list[timeline.Event], bool]:
    """Refusals are counted apart, so that an agent cannot push the steps off the page by earning many."""
    refusal_kinds = {name for name in KINDS if name.startswith("refusal.")}
    steps = timeline.for_subject(id, _MAX_STEPS, named=KINDS.keys() - refusal_kinds)
    refused = timeline.for_subject(id, _MAX_REFUSALS, named=refusal_kinds)
    is_cut = len(steps) == _MAX_STEPS or len(refused) == _MAX_REFUSALS
    return sorted(steps + refused, key=lambda event: event.id), is_cut


def _changes_since(seen: int | None, proposal: Proposal, document: JSON, contents: Contents) -> JSON:
    """What changed since the revision that the reviewer last had before them, or else since the last one."""
    number = proposal.revision - 1 if seen is None else seen
    earlier = None
    if 0 < number < proposal.revision:
        earlier = Revision.objects.filter(proposal=proposal, number=number).first()
    if not earlier:
        return {}
    documents = contents.json(earlier.fingerprint, of=proposal.id), document
    before, after = (
        {**one, "claims": contents.json(one["claims"], of=proposal.id) | {"salt": ""}} for one in documents
    )
    differences = revision_diff.between(before, after)
    return {
        "earlier": number,
        "earlier_expiry": before["expires_at"],
        "differences": differences[: revision_diff.MAX_SHOWN],
        "more_differences": len(differences) > revision_diff.MAX_SHOWN,
    }
