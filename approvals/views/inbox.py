from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import actions
from approvals.actions import money
from approvals.core import exceptions, text
from approvals.drills import disguise
from approvals.identity.models import COMPLIANCE
from approvals.oversight import indexing, search
from approvals.policy import coverage, store, wording
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state, inbox, signing
from approvals.review.approval_state import ApprovalState
from approvals.views import batch, forms, label_filters, paging, text_filters
from approvals.views.base import EVERY_ROLE, ConsoleRequest, get_view
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import Status
from audit.seals import intact

PAGE_SIZE = 50
_MAX_MENTIONS = 50
_LONGEST_REFERENCE = 40
_URGENT_SECONDS = 2 * 3600


@dataclass
class Row:
    proposal: Proposal
    proposer: str
    status: str
    amount: str = ""
    party: str = ""
    reference: str = ""
    reasons: list[tuple[str, str]] = field(default_factory=list)  # why it needs a person: how grave, and in words
    needs: str = ""
    left: str = ""
    is_urgent: bool = False
    pick: str = ""  # what names it in a batch, if it can be in one

    @property
    def is_tool_call(self) -> bool:
        action = actions.BUILT_IN.get(self.proposal.action)
        return bool(action and action.is_tool_call and self.proposal.mode)

    @property
    def is_picked_by_hand(self) -> bool:
        """Select all passes over it."""
        return any(grade in ("warn", "unchecked") for grade, _words in self.reasons)


@get_view(EVERY_ROLE)
def show(request: ConsoleRequest) -> HttpResponse:
    form, now = forms.InboxForm(request.GET), timezone.now()
    given = form.valid_fields()
    if "after" in form.errors:
        raise exceptions.NotFound("not_found", _("There is no such page of the inbox."))
    tab = given.get("show") or ("open" if request.person.roles.keys() == {COMPLIANCE} else "mine")
    filters, after = form.filters, given["after"]
    found = _search_closed(filters, after) if form.searches_closed else _list(request, tab, filters, after, now)
    page, cursor = paging.keyset_page(found, PAGE_SIZE, itemgetter(0))
    context: JSON = {
        "tabs": form.TABS,
        "tab": tab,
        "filters": filters,
        "filter_query": urlencode(filters),
        "is_later_page": after is not None,
        "rows": _rows(request, intact(proposal for _cursor, proposal in page), now, mine=tab == "mine"),
        "next_query": cursor and urlencode({"show": tab, **filters, "after": cursor}),
    }
    if request.htmx:
        return render(request, "inbox.html#list", context)
    context["agents"] = sorted(request.directory.agents.values(), key=lambda agent: agent.name)
    context["actions"] = sorted(store.in_force(request.version).actions)
    return render(request, "inbox.html", context | {"most_picked": signing.MAX_ITEMS})


@get_view(EVERY_ROLE)
def next_proposal(request: ConsoleRequest) -> HttpResponse:
    """Leads to the most urgent proposal that waits for this person, other than the one that they come from."""
    waiting = inbox.waiting_for(request.person, timezone.now(), inbox.Filter(), None, 2)
    others = [proposal for proposal in waiting if proposal.id != request.GET.get("from")]
    return redirect(others[0] if others else "inbox")


def _list(
    request: ConsoleRequest, tab: str, filters: dict[str, str], after: inbox.Position | None, now: datetime
) -> list[tuple[str, Proposal]]:
    """Each proposal with the cursor of a page that would start after it."""
    drills = disguise.posing_as(filters["agent"]) if "agent" in filters else []
    words = filters.get("q", "")
    only = inbox.Filter(words, filters.get("agent", ""), filters.get("action", ""), drills, _mentioning(words))
    if tab == "mine":
        waiting = inbox.waiting_for(request.person, now, only, after, PAGE_SIZE + 1)
        return [(f"{each.expires_at}_{each.id}", each) for each in waiting]
    newest = inbox.closed(after, PAGE_SIZE + 1) if tab == "closed" else inbox.all_open(only, after, PAGE_SIZE + 1)
    return [(f"{each.changed_at}_{each.id}", each) for each in newest]


def _search_closed(filters: dict[str, str], after: int | None) -> list[tuple[str, Proposal]]:
    indexing.update_for_page()
    query = search.Query(
        filters.get("q", ""), agent=filters.get("agent", ""), action=filters.get("action", ""), final=True
    )
    found = search.find(query, PAGE_SIZE + 1, before=after)
    return [(str(cursor), each) for cursor, each in found]


def _mentioning(words: str) -> list[str]:
    """For an invoice number, which no summary has. A name alone is not looked for in all that agents have written."""
    if not any(map(str.isdecimal, words)):
        return []
    return [proposal.id for _position, proposal in search.find(search.Query(words, final=False), _MAX_MENTIONS)]


def _rows(request: ConsoleRequest, proposals: list[Proposal], now: datetime, *, mine: bool) -> list[Row]:
    contents, proposers = Contents(), disguise.proposers(proposals)
    pickable = {proposal.id for proposal in proposals if mine and not proposal.changes_console}
    unbounded = [proposal for proposal in proposals if proposal.id in pickable and not proposal.amount]
    read = [proposal for proposal in proposals if proposal.amount] + inbox.with_documents_up_to(
        batch.LONGEST, unbounded
    )
    contents.fetch([*(each.assessment for each in proposals if each.wanted), *(each.fingerprint for each in read)])
    in_review = [proposal for proposal in proposals if proposal.wanted and proposal.assessment in contents.found]
    standings = approval_state.load(in_review, request.directory, contents)
    rows = []
    for proposal in proposals:
        row = Row(proposal, request.directory.name_of(proposers[proposal.id]), expiry.status_at(proposal, now))
        is_read = proposal.fingerprint in contents.found
        document = contents.json(proposal.fingerprint, of=proposal.id) if is_read else {}
        parameters = document.get("parameters", {})
        if proposal.amount:
            row.amount, row.party = money.display(proposal.amount, proposal.currency), proposal.summary
            if payment := actions.payment_of(document):  # unless it was erased
                row.party = actions.summary_line(payment.payee)
                row.reference = text.one_line(payment.reference, _LONGEST_REFERENCE)
        if (each := standings.get(proposal.id)) and row.status == Status.PROPOSAL and proposal.expires_at:
            row.reasons = _reasons(each, contents.json(proposal.assessment, of=proposal.id), parameters)
            if proposal.id in pickable and not is_read:
                row.reasons.append(("warn", _("Too long to sign with others")))
            row.reasons = row.reasons or [("", _("No warnings. Policy asks for a person."))]
            row.needs = _needs(request, each, mine=mine)
            row.left = text_filters.time_left(proposal.expires_at)
            row.is_urgent = (proposal.expires_at - now).total_seconds() < _URGENT_SECONDS
            row.pick = batch.pick_of(proposal) if proposal.id in pickable else ""
        rows.append(row)
    return rows


def _reasons(each: ApprovalState, assessment: JSON, parameters: JSON) -> list[tuple[str, str]]:
    reasons = [
        (label_filters.grade(check), label_filters.concern(check)) for check in assessment["checks"] if check["effect"]
    ]
    if not coverage.is_checked(assessment, each.proposal.action):
        reasons.append(("unchecked", _("Not checked")))
    if text.has_escapes(each.proposal.summary) or text_filters.is_odd(parameters):
        reasons.append(("warn", _("Holds hidden or lookalike characters")))
    if not each.is_reachable:
        reasons.append(("warn", _("Unreachable: too few people can sign")))
    if each.proposal.sampled:
        reasons.append(("", _("Drawn as a sample")))
    return reasons


def _needs(request: ConsoleRequest, each: ApprovalState, *, mine: bool) -> str:
    if not mine:
        return _("Needs %(who)s") % {"who": wording.describe_quorums(each.missing)}
    if rest := each.missing_after(request.person):
        return _("Needs you and %(who)s") % {"who": wording.describe_quorums(rest)}
    return _("Needs only you")
