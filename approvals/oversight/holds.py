"""Legal hold. It takes one person to place, and two to lift."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q

from approvals.identity import people
from approvals.identity.authority import AuthorityTransaction
from approvals.oversight.models import Hold
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit.proof import kinds

EVERYTHING = "everything"


def place(tx: AuthorityTransaction, covers: str, *, actor: str, reason: str) -> None:
    hold = Hold.objects.create(
        id=people.new_id("hold"), covers=covers, reason=reason, placed_by=actor, placed_at=tx.now
    )
    tx.record(kinds.HOLD_PLACED, actor=actor, subject=covers, hold=hold.id, reason=reason)


def lift(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    hold = Hold.objects.get(id=id)
    hold.lifted_at = tx.now
    hold.save()
    tx.record(kinds.HOLD_LIFTED, actor=actor, subject=hold.covers, hold=id)


def in_force() -> list[Hold]:
    holds = list(Hold.objects.order_by("placed_at"))
    for hold in holds:
        if not hold.is_intact():
            hold.covers, hold.lifted_at = EVERYTHING, None  # when in doubt, nothing is erased
    return [hold for hold in holds if not hold.lifted_at]


def held(subjects: Iterable[str]) -> set[str]:
    """Those that a hold protects: the proposals that it covers, and all who proposed, owned or signed one of them."""
    asked, covered = set(subjects), {hold.covers for hold in in_force()}
    if not covered:
        return set()
    if EVERYTHING in covered:
        return asked
    signed = Exists(Decision.objects.filter(proposal=OuterRef("id"), person__in=covered))
    proposals = Proposal.objects.filter(Q(id__in=covered) | Q(proposer__in=covered) | Q(owner__in=covered) | signed)
    found = (asked & covered).union(proposals.filter(id__in=asked).values_list("id", flat=True))
    if parties := asked.difference(found, Proposal.objects.filter(id__in=asked).values_list("id", flat=True)):
        signers = Decision.objects.filter(person__in=parties, proposal__in=proposals)
        found.update(signers.values_list("person", flat=True).distinct())
        for column in ("proposer", "owner"):
            found.update(proposals.filter(**{f"{column}__in": parties}).values_list(column, flat=True).distinct())
    return found
