"""Whether a standing permission covers a proposal: when it is submitted, and again until it is sent."""

from collections.abc import Collection, Mapping, Sequence

from approvals import actions
from approvals.actions import permission as action
from approvals.permissions import rejections, store
from approvals.permissions.store import ActivePermission
from approvals.policy import store as policies
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review.approval_state import ApprovalState
from audit import sql
from audit.alarms import Tampered
from audit.content import Erased
from audit.proof import kinds
from audit.proof.canonical import JSON

LAPSED = "The permission that covered it no longer does."
ENDED = "It has ended, or was revoked."
_DAMAGED = "Part of the record is missing or was altered."


def reserve(tx: ProposalTransaction, submitted: Collection[ApprovalState]) -> None:
    """Gives each new proposal that needs people a use of the first permission that covers it and has room."""
    candidates = []
    for state in submitted:
        held = store.of_agent(tx.version, state.proposal.proposer, tx.now) if state.requirement.quorums else []
        if covering := [each for each in held if not _why_not_covered(tx, each, state)]:
            candidates.append((state.proposal, covering))
    if not candidates:
        return
    rejected = rejections.repeated([proposal for proposal, _ in candidates], tx.contents)
    windows = {each.window for _, covering in candidates for each in covering}
    sql.lock(*(window.key for window in windows))
    tx.totals.fetch(windows)
    for proposal, covering in candidates:
        if proposal.id not in rejected and (chosen := next((p for p in covering if _has_room(tx, p, proposal)), None)):
            tx.edit(proposal, permission=chosen.row.id)
            details = {"fingerprint": proposal.fingerprint, "permission": chosen.row.id}
            tx.record(kinds.COVERED, actor=kinds.CONSOLE, subject=proposal.id, **details)


def lapsed(
    tx: ProposalTransaction, states: Collection[ApprovalState], checks: Mapping[str, list[JSON]] | None = None
) -> dict[str, str]:
    """Why, by id, a permission no longer covers those that hold a use of one. `checks` are policy's, as of now."""
    covered = [state for state in states if state.proposal.permission]
    if not covered:
        return {}
    tx.contents.fetch(state.proposal.fingerprint for state in covered)
    causes = dict.fromkeys(
        rejections.repeated([state.proposal for state in covered], tx.contents), "The same was rejected since."
    )
    for state in covered:
        held = covering(tx, state.proposal)
        if cause := _why_not_covered(tx, held, state, (checks or {}).get(state.proposal.id, [])) if held else ENDED:
            causes[state.proposal.id] = cause
    return {id: f"{LAPSED} {cause}" for id, cause in causes.items()}


def covering(tx: ProposalTransaction, proposal: Proposal) -> ActivePermission | None:
    held = store.of_agent(tx.version, proposal.proposer, tx.now)
    return next((each for each in held if each.row.id == proposal.permission), None)


def _why_not_covered(
    tx: ProposalTransaction, held: ActivePermission, state: ApprovalState, checks_now: Sequence[JSON] = ()
) -> str:
    proposal, policy = state.proposal, policies.in_force(tx.version)
    try:
        signed = held.signed
        document = tx.contents.json(proposal.fingerprint, of=proposal.id)
        assessment = tx.contents.json(proposal.assessment, of=proposal.id)
        assessed_under = policies.load(assessment["policy"])
    except Tampered, Erased:
        return _DAMAGED
    if cause := action.why_outside(signed.terms, document, actions.payment_of(document)):
        return cause
    if max(tx.now, proposal.due_at) >= held.ends_at(policy.longest_permission(proposal.action)):
        return "Policy no longer lets it last this long."
    if proposal.profile != signed.request.profile:
        return "It is for another model, prompt or set of tools."
    was_barred = assessed_under.bars_permission(proposal.action, assessment["checks"])
    if was_barred or policy.bars_permission(proposal.action, checks_now):
        return "A check is not satisfied."
    if not state.is_met_by_permission(signed.approvals, signed.requirement):
        return "Those who signed it could not approve this now."
    return ""


def _has_room(tx: ProposalTransaction, held: ActivePermission, proposal: Proposal) -> bool:
    used, terms = held.usage(tx.totals), held.signed.terms
    return used.times < terms["times"] and used.amount + (proposal.amount or 0) <= action.total_of(terms)
