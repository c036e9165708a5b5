"""One signature over several proposals, after a summary of each from its signed bytes."""

from collections import Counter
from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.drills import disguise
from approvals.policy import coverage, current
from approvals.policy.facts import Snapshot
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.review import approval_state, effects
from approvals.review.approval_state import ApprovalState, Choice
from approvals.views import forms, label_filters, proposal_context, text_filters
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
    contents.fetch(digest for each in proposals for digest in (each.fingerprint, each.assessment))
    states, proposers = approval_state.load(proposals, request.directory, contents), disguise.proposers(proposals)

    items, left_out = [], []
    totals: Counter[str] = Counter()
    for id, state in states.items():
        if why := _why_left_out(request, state, picks[id], contents, now):
            left_out.append({"proposal": state.proposal, "why": why})
            continue
        item = proposal_context.build(state.proposal, contents)
        item["concerns"] = [check for check in item["assessment"]["checks"] if check["effect"]]
        item["is_odd"] = text_filters.is_odd(item["document"]["parameters"])
        item["warns"] = item["is_odd"] or any(label_filters.grade(check) == "warn" for check in item["concerns"])
        item["is_checked"] = coverage.is_checked(item["assessment"], state.proposal.action)
        item["proposer"] = request.directory.name_of(proposers[id])
        item["needed_after"] = state.missing_after(request.person)
        items.append(item)
        if payment := item["payment"]:
            totals[payment.currency] += payment.amount
    items.sort(key=lambda item: (not item["warns"], item["is_checked"]))
    snapshot = Snapshot(request.version, request.directory, now, Totals())
    offered = [states[item["proposal"].id] for item in items]
    found = effects.of_approving(request.person, offered, current.load(proposals, contents, snapshot), snapshot)
    context: JSON = {
        "items": [item | {"effect": found[item["proposal"].id]} for item in items],
        "warned": sum(item["warns"] for item in items),
        "unchecked": sum(not item["is_checked"] for item in items),
        "left_out": left_out,
        "totals": sorted(totals.items()),
        "others": sum(not item["payment"] for item in items),
    }
    return render(request, "batch.html", context)


def _why_left_out(request: ConsoleRequest, state: ApprovalState, pick: str, contents: Contents, now: datetime) -> str:
    proposal = state.proposal
    if refusal := state.refusal_for(request.person, Choice.APPROVE, now):
        return refusal.detail
    if pick != pick_of(proposal):
        return _("It changed after you selected it. Open it to see how.")
    if proposal.changes_console:
        return _("A change to the console is signed on its own page.")
    if state.requirement.confirmed_by_browser:
        return _("Your browser has to confirm this payment. Approve it on its own page.")
    if len(contents.raw(proposal.fingerprint, of=proposal.id)) > MAX_DOCUMENT_BYTES:
        return _("It is too long to read here. Sign it on its own page.")
    return ""
