"""What the inbox says of each proposal."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime

from django.utils.translation import gettext as _

from approvals import actions
from approvals.actions import money
from approvals.control import action_names, catalogue
from approvals.core import text
from approvals.drills import disguise
from approvals.policy import wording
from approvals.policy.facts import Snapshot
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from approvals.review import approval_state, inbox
from approvals.review.approval_state import ApprovalState
from approvals.views import batch, findings, text_filters
from approvals.views.base import ConsoleRequest
from approvals.views.findings import Finding, Grade
from audit.content import Contents
from audit.proof.statuses import Status

_MAX_REFERENCE_LENGTH = 40
_URGENT_SECONDS = 2 * 3600


@dataclass
class Row:
    proposal: Proposal
    proposer: str
    status: str
    kind: str  # its action, in words
    amount: str = ""
    party: str = ""
    reference: str = ""
    reasons: list[Finding] = field(default_factory=list)  # why it needs a person
    needs: str = ""
    time_left: str = ""
    is_urgent: bool = False
    pick: str = ""  # what names it in a batch, if it can be in one

    @property
    def is_tool_call(self) -> bool:
        action = actions.BUILT_IN.get(self.proposal.action)
        return bool(action and action.is_tool_call and self.proposal.mode)

    @property
    def is_picked_by_hand(self) -> bool:
        """Whether "Select all" leaves it out."""
        return any(reason.grade != Grade.NOTE for reason in self.reasons)


def build(request: ConsoleRequest, proposals: list[Proposal], now: datetime, *, mine: bool) -> list[Row]:
    contents, proposers = Contents(), disguise.proposers(proposals)
    pickable = {proposal.id for proposal in proposals if mine and not catalogue.is_signed_alone(proposal.action)}
    payments = [proposal for proposal in proposals if proposal.amount]
    others = [
        each for each in proposals if each.wanted and not each.amount and not catalogue.is_signed_alone(each.action)
    ]
    read = payments + inbox.with_documents_up_to(batch.MAX_DOCUMENT_BYTES, others)
    contents.fetch([*(each.assessment for each in proposals if each.wanted), *(each.fingerprint for each in read)])
    in_review = [proposal for proposal in proposals if proposal.wanted and proposal.assessment in contents.found]
    states = approval_state.load(in_review, request.directory, contents)
    reports = findings.load(request.viewer, in_review, contents, Snapshot(request.version, request.directory, now))
    kinds = {action: action_names.noun_for(action) for action in {each.action for each in proposals}}
    rows = []
    # Most rows have the same terms, and who can meet them takes a pass over all people.
    by_terms: dict[Hashable, tuple[bool, str]] = {}
    for proposal in proposals:
        proposer = request.directory.name_of(proposers[proposal.id])
        row = Row(proposal, proposer, expiry.status_at(proposal, now), kinds[proposal.action])
        is_read = proposal.fingerprint in contents.found
        document = contents.json(proposal.fingerprint, of=proposal.id) if is_read else {}
        if proposal.amount:
            row.amount = money.display(proposal.amount, proposal.currency)
            if (payment := actions.payment_of(document)) and payment.payee:  # unless it was erased
                row.party = actions.summary_line(payment.payee)
                row.reference = text.one_line(payment.reference, _MAX_REFERENCE_LENGTH)
        if (state := states.get(proposal.id)) and row.status == Status.PROPOSAL and proposal.expires_at:
            report = reports[proposal.id]
            state = report.state_now(state)
            if (terms := _terms_of(state)) not in by_terms:
                by_terms[terms] = state.is_reachable, _needs(request, state, mine=mine)
            is_reachable, needs = by_terms[terms]
            row.reasons = _reasons(proposal, report, is_reachable=is_reachable)
            if proposal.id in pickable and not is_read:
                row.reasons.append(Finding(Grade.WARN, _("Too long to sign with others")))
            row.reasons = row.reasons or [Finding(Grade.NOTE, _("No warnings"))]
            row.needs = _("Cannot be approved") if report.current.denial else needs
            row.time_left = text_filters.time_left(proposal.expires_at)
            row.is_urgent = (proposal.expires_at - now).total_seconds() < _URGENT_SECONDS
            row.pick = batch.pick_of(proposal) if proposal.id in pickable else ""
        rows.append(row)
    return rows


def _terms_of(state: ApprovalState) -> Hashable:
    """The same for proposals that need the same signatures, from the same people."""
    proposal = state.proposal
    if state.decisions or proposal.changes_console:
        return proposal.id
    return state.requirement, proposal.action, proposal.owner, frozenset(state.excluded)


def _reasons(proposal: Proposal, report: findings.Report, *, is_reachable: bool) -> list[Finding]:
    reasons = list(report.findings)
    if not is_reachable:
        reasons.append(Finding(Grade.WARN, _("Too few people can sign this")))
    if proposal.sampled:
        reasons.append(Finding(Grade.NOTE, _("Picked at random for a spot check")))
    return reasons


def _needs(request: ConsoleRequest, state: ApprovalState, *, mine: bool) -> str:
    if not mine:
        return _("Needs %(who)s") % {"who": wording.describe_quorums(state.missing)}
    if rest := state.missing_after(request.person):
        return _("Needs you and %(who)s") % {"who": wording.describe_quorums(rest)}
    return _("Needs only you")
