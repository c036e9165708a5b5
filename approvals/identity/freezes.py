"""A freeze stops all dispatch, for everything or for one agent. Proposing and reviewing go on."""

from approvals.identity import people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Freeze
from audit.proof import kinds

EVERYTHING = "everything"


def freeze(
    tx: AuthorityTransaction, *, actor: str, agent: str = "", reason: str, after_restore: bool = False
) -> Freeze:
    row = Freeze.objects.create(
        id=people.new_id("freeze"),
        agent=agent,
        reason=reason,
        after_restore=after_restore,
        frozen_by=actor,
        frozen_at=tx.now,
    )
    tx.record(kinds.FROZEN, actor=actor, subject=agent or EVERYTHING, freeze=row.id, reason=reason)
    return row


def lift(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    row = Freeze.objects.get(id=id)
    row.lifted_at = tx.now
    row.save()
    tx.record(kinds.FREEZE_LIFTED, actor=actor, subject=row.agent or EVERYTHING, freeze=id)
