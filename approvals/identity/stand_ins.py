"""Names and ends stand-ins. What a stand-in's signature counts for is in audit.proof.signers."""

from datetime import datetime

from approvals.identity import people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import StandIn
from audit.proof import canonical, kinds


def add(
    tx: AuthorityTransaction, person: str, absent: str, roles: list[str], start: datetime, end: datetime, *, actor: str
) -> None:
    terms = {"roles": roles, "starts_at": start, "ends_at": end}
    row = StandIn.objects.create(
        id=people.new_id("stand-in"), person_id=person, absent_id=absent, added_at=tx.now, **terms
    )
    dates = {"starts_at": canonical.timestamp(start), "ends_at": canonical.timestamp(end)}
    tx.record(kinds.STAND_IN_NAMED, actor=actor, subject=person, stand_in=row.id, absent=absent, roles=roles, **dates)


def end(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    row = StandIn.objects.get(id=id)
    row.check_seal()
    row.revoked_at = min(tx.now, row.ends_at)
    row.save()
    tx.record(kinds.STAND_IN_ENDED, actor=actor, subject=row.person_id, stand_in=row.id, absent=row.absent_id)
