"""The review page. All that it says will happen is read from the stored bytes that the fingerprint names."""

from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.drills import disguise, results
from approvals.policy import duplicates
from approvals.policy.facts import Snapshot
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state, effects, notes, queries, repeats
from approvals.review import reassess as reassessing
from approvals.review.approval_state import ApprovalState, Choice
from approvals.views import (
    attachments,
    findings,
    forms,
    last_seen,
    live,
    permissions,
    proposal_context,
    proposal_facts,
    revision_diff,
    sentences,
    signers,
)
from approvals.views.admin import passkey_code
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view, redirect_page
from audit import timeline
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.kinds import KINDS, NOTE_WRITTEN
from audit.proof.statuses import Status

_MAX_STEPS = 100
_MAX_REFUSALS = 10
_REDRAW_SECONDS = 30  # for what other proposals and the clock change: budgets, totals, earlier payments, the time left


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal, contents, now = access.read(id), Contents(), timezone.now()
    status, live_version = expiry.status_at(proposal, now), _live_version(request, proposal, now)
    if unchanged := live.unchanged(request, live_version):
        return unchanged
    # A new revision never takes the place of the one that is being read.
    if (shown := request.headers.get("Live-Revision", "")) and shown != str(proposal.revision):
        context: JSON = {"proposal": proposal, "status": status, "live_version": live_version, "shown_revision": shown}
        return render(request, "proposal/revised.html", context)

    contents.fetch([proposal.fingerprint, proposal.assessment])
    state = approval_state.load([proposal], request.directory, contents)[id]
    context = proposal_context.build(proposal, contents)
    document = context["document"]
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
        "live_version": live_version,
        "has_draft": "Live-Draft" in request.headers,
        "proposer": request.directory.name_of(proposer),
        "frozen": not proposal.changes_console and request.directory.freeze_on(proposer),
        "decisions": signers.decisions(state, contents),
        "own": own if own and own.assessment == proposal.assessment else None,
        "refusals": {choice.value: state.refusal_for(request.person, choice, now) for choice in Choice},
        "events": sentences.read(events, request.directory, here=id),
        "awaits_code": passkey_code.is_awaited(request, proposal, document["parameters"]),
        "events_cut": events_cut,
        "notes": notes.on(id),
        "claims": contents.json(document["claims"], of=id),
    }
    if context["assessment"]:
        context |= _assessment_now(request, state, contents, now)
        context |= permissions.review_context(request, proposal, contents, now)
        if context["payment"] and context["payment"].account:
            context["payee"] = proposal_facts.payee_history(proposal, context["payment"], request.viewer)
        if context["payment"] and proposal.is_unsent:
            context["funds"] = {"budgets": proposal_facts.budget_rows(proposal, proposer, request.version, now)}
    if proposal.revision > 1:
        context["changes"] = revision_diff.since(_baseline(request, state, contents), proposal, contents)
    return render(request, "proposal.html", context | attachments.page_context(document))


@post_view(EVERY_ROLE)
def reassess(request: ConsoleRequest, id: str) -> HttpResponse:
    reassessing.reassess(id, actor=request.person.id)
    return redirect_page(request, access.read(id).get_absolute_url())


def _live_version(request: ConsoleRequest, proposal: Proposal, now: datetime) -> str:
    """Whatever happens to a proposal is logged, and people, policy, payees and budgets have a version."""
    period = (now - proposal.submitted_at).total_seconds() // _REDRAW_SECONDS
    last_entry, others = queries.last_entry_about([proposal.id]), duplicates.state_of([proposal])
    return live.version(
        request.version, last_entry, others, proposal.changed_at, expiry.is_overdue(proposal, now), period
    )


def _assessment_now(request: ConsoleRequest, state: ApprovalState, contents: Contents, now: datetime) -> JSON:
    proposal, snapshot = state.proposal, Snapshot(request.version, request.directory, now)
    report = findings.load(request.viewer, [proposal], contents, snapshot, repeats.ENDINGS, with_totals=True)[
        proposal.id
    ]
    state_now = report.state_now(state)
    context = {
        "report": report,
        "checks": proposal_facts.checks(report.current, proposal.action),
        "earlier_decisions": signers.earlier_decisions(report.earlier, request.directory, contents),
        "missing": state_now.missing,
        "reachable": state_now.is_reachable,
        "possible": signers.eligible(state_now, now),
    }
    if proposal.status == Status.PROPOSAL:
        verdicts = {proposal.id: report.current}
        context["effect"] = effects.of_approving(request.person, [state], verdicts, snapshot)[proposal.id]
    return context


def _baseline(request: ConsoleRequest, state: ApprovalState, contents: Contents) -> int:
    """A revision that they decided on goes before a later one that they only had open, perhaps unread."""
    proposal, given = state.proposal, forms.ReviewForm(request.GET).valid_fields()
    seen = last_seen.record(request, proposal.id, proposal.revision)
    if 0 < (given.get("since") or 0) < proposal.revision:
        return int(given["since"])
    return last_seen.last_decided(state, request.person.id, contents) or min(seen, given.get("seen") or seen)


def _history(id: str) -> tuple[list[timeline.Event], bool]:
    """Refusals are counted apart, so that an agent cannot push the steps off the page by earning many."""
    refusal_kinds = {name for name in KINDS if name.startswith("refusal.")}
    steps = timeline.for_subject(id, _MAX_STEPS, named=KINDS.keys() - refusal_kinds - {NOTE_WRITTEN.name})
    refused = timeline.for_subject(id, _MAX_REFUSALS, named=refusal_kinds)
    is_cut = len(steps) == _MAX_STEPS or len(refused) == _MAX_REFUSALS
    return sorted(steps + refused, key=lambda event: event.id), is_cut
