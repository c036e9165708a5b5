"""Legal hold. It takes one person to place, and two to lift."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.control.base import conflict
from approvals.identity import people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.directory import Directory
from approvals.oversight.models import Hold
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit.models import Entry
from audit.proof import kinds

EVERYTHING = "everything"
_MAX_LISTED = 5


@dataclass(frozen=True)
class Coverage:
    count: int  # of proposals
    newest: list[Proposal]
    parties: set[str]  # people and agents
    grows: bool  # it is on a person or an agent, who may do more

    @property
    def older(self) -> int:
        return self.count - len(self.newest)


def check_subject(directory: Directory, covers: str) -> None:
    if covers not in (EVERYTHING, *directory.people, *directory.agents):
        access.read(covers)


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


def find(id: str) -> Hold:
    for hold in in_force():
        if hold.id == id:
            return hold
    raise conflict("There is no such hold in force.")


def held(subjects: Iterable[str]) -> set[str]:
    """Those that a hold protects: the proposals that it covers, and all who took part in one of them."""
    asked, covered = set(subjects), {hold.covers for hold in in_force()}
    if not covered:
        return set()
    if EVERYTHING in covered:
        return asked
    proposals = _proposals(covered)
    found = (asked & covered).union(proposals.filter(id__in=asked).values_list("id", flat=True))
    if parties := asked.difference(found, Proposal.objects.filter(id__in=asked).values_list("id", flat=True)):
        found |= _parties(proposals, among=parties)
    return found


def coverage(directory: Directory, covers: str) -> Coverage | None:
    """What a hold on this protects. None if that is everything."""
    if covers == EVERYTHING:
        return None
    proposals, everyone = _proposals([covers]), {*directory.people, *directory.agents}
    parties = _parties(proposals, among=everyone) | ({covers} & everyone)
    newest = list(proposals.order_by("-submitted_at")[:_MAX_LISTED])
    return Coverage(proposals.count(), newest, parties, grows=covers in everyone)


def _notes_by(authors: Collection[str]) -> QuerySet[Entry]:
    return Entry.objects.filter(kind=kinds.NOTE_WRITTEN.name, actor__in=authors)


def _proposals(covered: Collection[str]) -> QuerySet[Proposal]:
    signed = Exists(Decision.objects.filter(proposal=OuterRef("id"), person__in=covered))
    noted = Exists(_notes_by(covered).filter(subject=OuterRef("id")))
    return Proposal.objects.filter(Q(id__in=covered) | Q(proposer__in=covered) | Q(owner__in=covered) | signed | noted)


def _parties(proposals: QuerySet[Proposal], *, among: Collection[str]) -> set[str]:
    """Who proposed, owned, signed or wrote a note on one of these."""
    signers = Decision.objects.filter(person__in=among, proposal__in=proposals).values_list("person", flat=True)
    writers = _notes_by(among).filter(subject__in=proposals.values("id")).values_list("actor", flat=True)
    found = {*signers.distinct(), *writers.distinct()}
    for column in ("proposer", "owner"):
        found.update(proposals.filter(**{f"{column}__in": among}).values_list(column, flat=True).distinct())
    return found
