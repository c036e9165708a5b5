"""Legal hold. It takes one person to place, and two to lift."""

from collections.abc import Iterable

from approvals.identity import people
from approvals.identity.authority import Amendment
from approvals.oversight.models import Hold
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit.proof import kinds

EVERYTHING = "everything"


def place(log: Amendment, covers: str, *, actor: str, reason: str) -> None:
    hold = Hold.objects.create(
        id=people.new_id("hold"), covers=covers, reason=reason, placed_by=actor, placed_at=log.now
    )
    log.record(kinds.HELD, actor=actor, subject=covers, hold=hold.id, reason=reason)


def lift(log: Amendment, id: str, *, actor: str) -> None:
    hold = Hold.objects.get(id=id)
    hold.lifted_at = log.now
    hold.save()
    log.record(kinds.RELEASED, actor=actor, subject=hold.covers, hold=id)


def in_force() -> list[Hold]:
    holds = list(Hold.objects.order_by("placed_at"))
    for hold in holds:
        if not hold.is_intact():
            hold.covers, hold.lifted_at = EVERYTHING, None  # when in doubt, nothing is erased
    return [hold for hold in holds if not hold.lifted_at]


def held(subjects: Iterable[str]) -> set[str]:
    """Those that a hold protects. One on a person or an agent reaches their proposals, and the other way round."""
    wanted, covered = set(subjects), {hold.covers for hold in in_force()}
    if EVERYTHING in covered or not covered:
        return wanted if covered else set()
    found = wanted & covered
    ids = wanted | covered
    parties = [*Decision.objects.filter(proposal__in=ids).values_list("proposal", "person")]
    for id, proposer, owner in Proposal.objects.filter(id__in=ids).values_list("id", "proposer", "owner"):
        parties += [(id, proposer), (id, owner)]
    for proposal, party in parties:
        if party in covered:
            found.add(proposal)
        if proposal in covered:
            found.add(party)
    return found & wanted
