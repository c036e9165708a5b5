"""One signature over several proposals, after a summary of each from its signed bytes."""

from collections import Counter
from datetime import datetime

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.control import catalogue
from approvals.drills import disguise
from approvals.policy import duplicates
from approvals.policy.facts import Snapshot
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state, effects, queries
from approvals.review.approval_state import ApprovalState, Choice
from approvals.review.models import Decision
from approvals.views import findings, forms, live, proposal_context
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.seals import intact

MAX_DOCUMENT_BYTES = 20_000  # bytes of a document that can still be read as one item among many


def pick_of(proposal: Proposal) -> str:
    """Names a proposal as it was when it was picked, so that one that has changed since can be told."""
    return f"{proposal.id}.{proposal.assessment[-12:]}"


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    picks = forms.BatchForm(request.GET).require_valid()["pick"]
    proposals = request.viewer.visible(intact(Proposal.objects.filter(id__in=picks).order_by("expires_at", "id")))
    if len(proposals) < len(picks):
        raise access.not_found()
    contents, now = Contents(), timezone.now()
    overdue = [expiry.is_overdue(each, now) for each in proposals]
    live_version = live.version(
        request.version, queries.last_entry_about(picks), duplicates.state_of(proposals), overdue
    )
    if unchanged := live.unchanged(request, live_version):
        return unchanged
    contents.fetch(digest for each in proposals for digest in (each.fingerprint, each.assessment))
    states, proposers = approval_state.load(proposals, request.directory, contents), disguise.proposers(proposals)
    snapshot = Snapshot(request.version, request.directory, now)
    reports = findings.load(request.viewer, [each for each in proposals if each.assessment], contents, snapshot)

    offered, left_out, signed = [], [], []
    for id, state in states.items():
        if not (why := _why_left_out(request, state, picks[id], contents, now) or _why_outdated(reports[id])):
            offered.append(state)
        elif decision := _own_decision(request, state, picks[id]):
            signed.append({"proposal": state.proposal, "decision": decision})
        else:
            left_out.append({"proposal": state.proposal, "why": why})
    offered.sort(key=lambda state: (not reports[state.proposal.id].warns, reports[state.proposal.id].is_checked))
    verdicts = {id: report.current for id, report in reports.items()}

    items: list[JSON] = []
    totals: Counter[str] = Counter()
    for id, effect in effects.of_approving(request.person, offered, verdicts, snapshot).items():
        item = proposal_context.build(states[id].proposal, contents)
        items.append(
            item | {"report": reports[id], "effect": effect, "proposer": request.directory.name_of(proposers[id])}
        )
        if payment := item["payment"]:
            totals[payment.currency] += payment.amount
    context: JSON = {
        "items": items,
        "live_version": live_version,
        "warned": sum(item["report"].warns for item in items),
        "unchecked": sum(not item["report"].is_checked for item in items),
        "invites_approval": all(item["report"].invites_approval for item in items),
        "completed": sum(not item["effect"].still_needed for item in items),
        "left_out": left_out,
        "signed": signed,
        "totals": sorted(totals.items()),
        "others": sum(not item["payment"] for item in items),
    }
    return render(request, "batch.html", context)


@get_view(EVERY_ROLE)
def selection(request: ConsoleRequest) -> HttpResponse:
    """Which of these picks still wait for this person, as they were picked."""
    picks, now = forms.BatchForm(request.GET).require_valid()["pick"], timezone.now()
    visible = request.viewer.visible(intact(Proposal.objects.filter(id__in=picks)))
    unchanged = [each for each in visible if pick_of(each) == picks[each.id]]
    states = approval_state.load([each for each in unchanged if each.wanted], request.directory, Contents())
    waiting = [
        picks[id]
        for id, state in states.items()
        if not state.refusal_for(request.person, Choice.APPROVE, now) and not _has_abstained(request, state, picks[id])
    ]
    return JsonResponse({"open": waiting})


def _has_abstained(request: ConsoleRequest, state: ApprovalState, pick: str) -> bool:
    decision = _own_decision(request, state, pick)
    return bool(decision and decision.choice == Choice.ABSTAIN)


def _own_decision(request: ConsoleRequest, state: ApprovalState, pick: str) -> Decision | None:
    own = (each for each in reversed(state.decisions) if each.person == request.person.id)
    return next((each for each in own if each.assessment.endswith(pick.partition(".")[2])), None)


def _why_left_out(request: ConsoleRequest, state: ApprovalState, pick: str, contents: Contents, now: datetime) -> str:
    proposal = state.proposal
    if refusal := state.refusal_for(request.person, Choice.APPROVE, now):
        return refusal.detail
    if pick != pick_of(proposal):
        return _("It changed after you selected it. Open it to see how.")
    if catalogue.is_signed_alone(proposal.action):
        return _("This kind of change is signed on its own page.")
    if state.requirement.confirmed_by_browser:
        return _("Your browser has to confirm this payment. Approve it on its own page.")
    if len(contents.raw(proposal.fingerprint, of=proposal.id)) > MAX_DOCUMENT_BYTES:
        return _("It is too long to read here. Sign it on its own page.")
    return ""


def _why_outdated(report: findings.Report) -> str:
    if report.current.denial:
        return _("Policy no longer allows it. Open it to see why.")
    if report.current.is_stricter:
        return _("The policy or the facts have changed since it was proposed. Open it to see how.")
    return ""
