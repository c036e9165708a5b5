from dataclasses import dataclass
from datetime import UTC, datetime

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals import refusals
from approvals.identity.models import COMPLIANCE
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.review import inbox, standing
from approvals.views.base import EVERY_ROLE, Request, page
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum
from audit.seals import intact

PAGE_SIZE = 50
_TABS = {"mine": "Waiting for me", "open": "All open", "closed": "Closed"}


@dataclass
class Row:
    proposal: Proposal
    proposer: str
    concerns: list[JSON]
    missing: list[Quorum]
    reachable: bool = True


@page(EVERY_ROLE)
def show(request: Request) -> HttpResponse:
    tab = request.GET.get("show", "")
    if tab not in _TABS:
        tab = "mine" if request.person.roles.keys() != {COMPLIANCE} else "open"
    after = _position(request.GET.get("after"))
    if tab == "mine":
        found = inbox.waiting_for(request.person, timezone.now(), after)
    else:
        found = inbox.newest(final=tab == "closed", after=after)
    proposals = list(found[: PAGE_SIZE + 1])

    onward = None
    if len(proposals) > PAGE_SIZE:
        last = proposals[PAGE_SIZE - 1]
        onward = f"{last.expires_at if tab == 'mine' else last.changed_at}_{last.id}"
    context = {
        "tabs": _TABS,
        "tab": tab,
        "rows": _rows(request, intact(proposals[:PAGE_SIZE])),
        "onward": onward,
    }
    return render(request, "inbox.html#list" if request.htmx else "inbox.html", context)


def _rows(request: Request, proposals: list[Proposal]) -> list[Row]:
    contents = Contents()
    contents.fetch(proposal.assessment for proposal in proposals if proposal.wanted)
    in_review = [proposal for proposal in proposals if proposal.wanted and proposal.assessment in contents.found]
    standings = standing.load(in_review, request.roster, contents)
    rows = []
    for proposal in proposals:
        row = Row(proposal, request.roster.name_of(proposal.proposer), [], [])
        if proposal.id in standings:
            row.concerns = [
                check for check in contents.json(proposal.assessment, of=proposal.id)["checks"] if check["effect"]
            ]
            row.missing, row.reachable = standings[proposal.id].missing, standings[proposal.id].is_reachable
        rows.append(row)
    return rows


def _position(given: str | None) -> inbox.Position | None:
    if not given:
        return None
    time, _, id = given.partition("_")
    try:
        if (moment := datetime.fromisoformat(time)).tzinfo and access.is_id(id):
            return moment.astimezone(UTC), id
    except (ValueError, OverflowError):
        pass
    raise refusals.NotFound("not_found", "There is no such page of the inbox.")
