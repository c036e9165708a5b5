"""What one signature covered. It reads the same for ever, but for where each proposal stands now."""

import re

import orjson
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.core import exceptions
from approvals.drills import disguise, results
from approvals.intake.models import Revision
from approvals.proposals import access, expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.review.models import Decision
from approvals.views import label_filters, live
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.seals import intact


@get_view(EVERY_ROLE)
def mine(request: ConsoleRequest, id: str) -> HttpResponse:
    own = Decision.objects.filter(proposal=access.read(id), person=request.person.id)
    if not (decision := own.order_by("signed_at").last()):
        raise exceptions.NotFound("not_found", _("You have signed nothing on this proposal."))
    return HttpResponseRedirect(label_filters.receipt(decision))


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest, id: str, signature: str) -> HttpResponse:
    decisions = Decision.objects.filter(proposal=access.read(id), signature=f"sha256:{signature}")
    if not re.fullmatch("[0-9a-f]{64}", signature) or not (decision := decisions.first()):
        raise exceptions.NotFound("not_found", _("There is no such receipt."))
    decision.check_seal()
    contents, now = Contents(), timezone.now()
    statement = orjson.loads(contents.json(decision.signature, of=id)["statement"])
    signed = {item["proposal"]: item["fingerprint"] for item in statement["items"]}
    proposals = {each.id: each for each in request.viewer.visible(intact(Proposal.objects.filter(id__in=signed)))}
    stages = [(each.changed_at, expiry.status_at(each, now)) for each in proposals.values()]
    live_version = live.version(request.version, sorted(stages))
    if unchanged := live.unchanged(request, live_version):
        return unchanged
    revisions = Revision.objects.filter(proposal__in=proposals, fingerprint__in=signed.values())
    by_proposal, drills = {each.proposal_id: each for each in revisions}, disguise.drills_among(proposals.values())
    contents.fetch([decision.comment])

    states = approval_state.load_for_record(proposals.values(), request.directory)
    items: list[JSON] = []
    for proposal in (proposals[each] for each in signed if each in by_proposal):
        status, drill = expiry.status_at(proposal, now), drills.get(proposal.id)
        is_revealed = decision.person == request.person.id or not proposal.wanted
        drill_result = results.result(drill, status, [decision]) if drill and is_revealed else None
        # The statement's decision on this proposal, which is not the one in the address if it signed several.
        own = [each for each in states[proposal.id].decisions if each.signature == decision.signature]
        items.append(
            {
                "proposal": proposal,
                "revision": by_proposal[proposal.id],
                "status": status,
                "drill": drill_result,
                "void": states[proposal.id].void_reason(own[0]) if own else None,
            }
        )
    context = {
        "decision": decision,
        "name": request.directory.name_of(decision.person),
        "comment": decision.comment in contents.found and contents.json(decision.comment, of=id)["text"],
        "items": items,
        "live_version": live_version,
    }
    return render(request, "receipt.html", context)
