"""Ends permissions early. That only restricts, so it takes no signature."""

from approvals.core import exceptions
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.directory import Member
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.permissions import coverage, queries
from approvals.permissions.models import Permission
from approvals.proposals import access
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import approval_state, authorize
from audit.proof import kinds
from audit.seals import intact


def may_revoke(person: Member) -> bool:
    return not person.roles.keys().isdisjoint((REVIEWER, ADMINISTRATOR))


def revoke(id: str, *, actor: str) -> None:
    """What it covered, and is not yet sent, goes back to review. If it has ended already, nothing changes."""
    with ProposalTransaction(changes_authority=True) as tx:
        access.read(id)  # first, so that a missing proposal is answered as a hidden one is
        if not may_revoke(tx.directory.person(actor)):
            raise exceptions.Forbidden("wrong_role", "A reviewer or an administrator revokes a permission.")
        if not (row := Permission.objects.filter(id=id).first()):
            raise exceptions.NotFound("not_found", "There is no such permission.")
        row.check_seal()
        if row.revoked_at:
            return
        if tx.now < row.ends_at:
            _end(tx, row, actor=actor)
        unsent = queries.lock_unsent_under(tx, id)
        for proposal in unsent:
            tx.move(proposal, kinds.REOPENED, actor=kinds.CONSOLE, cause=f"{coverage.LAPSED} {coverage.ENDED}")
        tx.contents.fetch(proposal.assessment for proposal in unsent)
        readable = [proposal for proposal in unsent if proposal.assessment in tx.contents.found]
        authorize.advance(tx, approval_state.load(readable, tx.directory, tx.contents).values())


def revoke_all(tx: AuthorityTransaction) -> None:
    """After a restore, which has lost how far each was used, and whether it was revoked."""
    for row in intact(Permission.objects.filter(revoked_at=None, ends_at__gt=tx.now)):
        _end(tx, row, actor=kinds.CONSOLE)


def _end(tx: AuthorityTransaction, row: Permission, *, actor: str) -> None:
    row.revoked_at, row.revoked_by = tx.now, actor
    row.save()
    tx.record(kinds.PERMISSION_REVOKED, actor=actor, subject=row.id)
