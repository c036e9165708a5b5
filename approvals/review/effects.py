"""What one person's approval would do. A page says it, and signing refuses a click that would do anything else."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from approvals.core import exceptions
from approvals.identity.directory import Member
from approvals.policy import current
from approvals.policy.budgets import Funds
from approvals.policy.current import CurrentVerdict
from approvals.policy.facts import Snapshot
from approvals.proposals.transaction import ProposalTransaction
from approvals.review.approval_state import ApprovalState
from audit.content import Contents
from audit.proof.quorum import Quorum


class Outcome(StrEnum):
    DENIED = "denied"  # policy no longer allows it
    REASSESSED = "reassessed"  # it would go back to review, under stricter terms
    NEEDS_OTHERS = "needs_others"
    UNFUNDED = "unfunded"
    FROZEN = "frozen"
    AUTHORIZED = "authorized"


@dataclass(frozen=True)
class Effect:
    outcome: Outcome
    still_needed: Sequence[Quorum] = ()
    may_pay_twice: bool = False  # the same payment or invoice has been paid

    def __str__(self) -> str:
        """As a page sends it back."""
        seats = sum(len(quorum.seats) for quorum in self.still_needed)
        outcome = f"{self.outcome}:{seats}" if seats else self.outcome.value
        return f"{outcome}:twice" if self.may_pay_twice else outcome

    @property
    def can_approve(self) -> bool:
        return self.outcome not in (Outcome.DENIED, Outcome.REASSESSED)


def of_approving(
    person: Member, states: Sequence[ApprovalState], verdicts: Mapping[str, CurrentVerdict], snapshot: Snapshot
) -> dict[str, Effect]:
    """For approving all of these with one signature. They draw on the budgets in this order, in `snapshot.totals`."""
    funds, effects = Funds(snapshot.version, snapshot.totals, snapshot.now), {}
    for state in states:
        proposal = state.proposal
        if verdicts[proposal.id].denial:
            effect = Effect(Outcome.DENIED)
        elif verdicts[proposal.id].is_stricter:
            effect = Effect(Outcome.REASSESSED)
        elif still_needed := state.missing_after(person):
            effect = Effect(Outcome.NEEDS_OTHERS, still_needed)
        elif not funds.cover(proposal):
            effect = Effect(Outcome.UNFUNDED)
        else:
            funded = copy.copy(proposal)
            funded.funded_at = snapshot.now
            snapshot.totals.count(proposal, -1)
            snapshot.totals.count(funded, +1)
            is_frozen = not proposal.changes_console and snapshot.directory.freeze_on(proposal.proposer)
            effect = Effect(Outcome.FROZEN if is_frozen else Outcome.AUTHORIZED)
        match = verdicts[proposal.id].duplicate
        effects[proposal.id] = replace(effect, may_pay_twice=bool(match and match.other.is_paid and effect.can_approve))
    return effects


def require_as_shown(
    shown: Mapping[str, str], person: Member, states: Sequence[ApprovalState], contents: Contents, snapshot: Snapshot
) -> None:
    proposals = [state.proposal for state in states]
    contents.fetch(proposal.fingerprint for proposal in proposals)
    for id, effect in of_approving(person, states, current.load(proposals, contents, snapshot), snapshot).items():
        if shown.get(id) != str(effect):
            detail = "Nothing was signed. Approving this would no longer do what the page said. Read it again."
            raise exceptions.Conflict("effect_changed", detail, subject=id)


def lock_and_require_as_shown(
    tx: ProposalTransaction, shown: Mapping[str, str], person: Member, states: Sequence[ApprovalState]
) -> None:
    """Proposals and authority are locked already. With budgets locked too, the answer holds until the commit."""
    Funds(tx.version, tx.totals, tx.now).lock([state.proposal for state in states])
    require_as_shown(shown, person, states, tx.contents, Snapshot(tx.version, tx.directory, tx.now))
