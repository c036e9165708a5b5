"""Standing permissions: the list of those in force, revoking one, and offering one from the review page."""

from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.actions import permission as action
from approvals.core import problems, validation
from approvals.permissions import offers, revocation, store
from approvals.permissions.models import Permission
from approvals.policy import current
from approvals.policy import store as policies
from approvals.policy.facts import Snapshot
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.proposals.totals import Totals
from approvals.review import approval_state, effects, signing
from approvals.views import paging
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view, post_view, redirect_page
from audit.alarms import Tampered
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import ENDINGS
from audit.seals import intact

_PAGE_SIZE = 20
_COVERED_IN_LIST = 5
_COVERED_ON_OWN_PAGE = 50


class OfferInput(validation.StrictModel):
    fingerprint: signing.Digest
    terms: signing.Digest


@get_view(EVERY_ROLE)
def in_force(request: ConsoleRequest) -> HttpResponse:
    now = timezone.now()
    held = {each.row.id: each for each in store.in_force(request.version, now)}
    requests = request.viewer.visible(intact(Proposal.objects.filter(id__in=held).order_by("-changed_at")))
    page = paging.paginate(request, requests, _PAGE_SIZE)
    rows = [_describe(request, each, held[each.id], _COVERED_IN_LIST) for each in page]
    return render(request, "permissions/list.html", {"page": page, "rows": rows})


@post_view(EVERY_ROLE)
def revoke(request: ConsoleRequest, id: str) -> HttpResponse:
    revocation.revoke(id, actor=request.person.id)
    return redirect_page(request, access.read(id).get_absolute_url())


@post_view(EVERY_ROLE)
def offer(request: ConsoleRequest, id: str) -> HttpResponse:
    """Answers with what the page adds to its statement, so that one signature approves both."""
    access.read(id)  # first, so that a missing proposal is answered as a hidden one is
    given = validation.validate(OfferInput, problems.read_body(request))
    offered = offers.offer(id, fingerprint=given.fingerprint, shown=given.terms, actor=request.person.id)
    if not offered:
        return problems.json_response({"items": []})
    contents, snapshot = Contents(), Snapshot(request.version, request.directory, timezone.now())
    contents.fetch([offered.fingerprint, offered.assessment])
    states = list(approval_state.load([offered], request.directory, contents).values())
    effect = effects.of_approving(request.person, states, current.load([offered], contents, snapshot), snapshot)
    item = {"proposal": offered.id, "fingerprint": offered.fingerprint, "assessment": offered.assessment}
    return problems.json_response({"items": [item | {"effect": str(effect[offered.id])}]})


def review_context(request: ConsoleRequest, proposal: Proposal, contents: Contents, now: datetime) -> JSON:
    """What the review page shows of permissions: the one that is offered, asked for, or that covers the proposal."""
    if proposal.permission:
        return {"covered_by": access.read(proposal.permission)}
    if proposal.requests_permission and proposal.sent_at:
        return {"permission": _describe(request, proposal, store.find(request.version, proposal, now))}
    if proposal.wanted:
        suggestion = offers.suggest(policies.in_force(request.version), proposal, contents)
        if suggestion and not suggestion.requirement.seats.isdisjoint(request.person.seats):
            return {"suggestion": suggestion, "others_needed": suggestion.requirement.missing([request.person.seats])}
    return {}


def _describe(
    request: ConsoleRequest, proposal: Proposal, held: store.ActivePermission | None, count: int = _COVERED_ON_OWN_PAGE
) -> JSON:
    covered = Proposal.objects.filter(permission=proposal.id).exclude(status__in=ENDINGS).exclude(permission="")
    described: JSON = {"request": proposal, "covered": intact(covered.order_by("-revised_at")[:count])}
    if not held:
        return described | {"ended": next(iter(intact(Permission.objects.filter(id=proposal.id))), None)}
    described |= {"is_in_force": True, "may_revoke": revocation.may_revoke(request.person)}
    try:
        terms, state, used = held.signed.terms, held.state(request.directory), held.usage(Totals())
    except Tampered:  # it covers nothing, and the alarm says why
        return described
    ends_at = held.ends_at(policies.in_force(request.version).longest_permission(terms["action"]))
    return described | {
        "terms": terms,
        "signers": [approval.person for approval in held.signed.approvals],
        "has_lapsed": bool(state.missing) or ends_at <= timezone.now(),
        "ends_at": ends_at,
        "used": used,
        "left": store.Usage(terms["times"] - used.times, action.total_of(terms) - used.amount),
    }
