"""What a bank or target says that does not fit the record. It is open until resolved or closed by a person."""

from collections.abc import Mapping

from django.db.models import QuerySet

from approvals.actions import sepa
from approvals.core import exceptions, text
from approvals.execution.models import Contradiction
from approvals.identity.models import ADMINISTRATOR, REVIEWER, TREASURER
from approvals.policy.visibility import Viewer
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import keys
from audit.proof import kinds

ROLES = (REVIEWER, TREASURER, ADMINISTRATOR)  # who may close one
MAX_REASON_LENGTH = 1000
_MAX_DETAIL_LENGTH = 300
_RESOLVED = "What the bank has reported since resolves it."


def still_open() -> QuerySet[Contradiction]:
    return Contradiction.objects.filter(closed_at=None).order_by("-opened_at", "id")


def closed() -> QuerySet[Contradiction]:
    return Contradiction.objects.filter(closed_at__isnull=False).order_by("-closed_at", "id")


def record(tx: ProposalTransaction, about: str, cause: str, detail: str) -> None:
    """Once for each cause. The caller has locked the proposal."""
    if not Contradiction.objects.filter(id=_id(about, cause)).exists():
        _open(tx, about, cause, detail)


def synchronise(tx: ProposalTransaction, current: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Takes all that now holds of some transfers or files, as details by cause. Returns a new detail of each.

    What no longer holds is closed. What a person has closed stays closed.
    """
    stored = {row.id: row for row in Contradiction.objects.filter(about__in=list(current)).select_for_update()}
    opened = {}
    for about, details in current.items():
        for cause, detail in details.items():
            row = stored.pop(_id(about, cause), None)
            if not row or row.closed_by == kinds.CONSOLE:
                if row:
                    row.delete()
                opened[about] = _open(tx, about, cause, detail).detail
    for row in stored.values():
        if not row.closed_at:
            _close(tx, row, actor=kinds.CONSOLE, reason=_RESOLVED)
    return opened


def close(id: str, *, actor: str, reason: str) -> None:
    """It changes no status, budget or warning, and so takes no signature."""
    with ProposalTransaction() as tx:
        person = tx.directory.person(actor)
        if person.roles.keys().isdisjoint(ROLES):
            raise exceptions.Forbidden("wrong_role", f"This takes the role {' or '.join(ROLES)}.")
        row = Contradiction.objects.filter(id=id).select_for_update().first()
        if not row or not _sees(Viewer(person, tx.directory), row.about):
            raise exceptions.NotFound("not_found", "There is no such contradiction.")
        if row.closed_at:
            raise exceptions.Conflict("closed", f"{tx.directory.name_of(row.closed_by)} has closed it already.")
        _close(tx, row, actor=actor, reason=reason)


def _sees(viewer: Viewer, about: str) -> bool:
    proposal = Proposal.objects.filter(id=about).first()
    return viewer.sees(proposal) if proposal else viewer.sees_action(sepa.ACTION)


def _open(tx: ProposalTransaction, about: str, cause: str, detail: str) -> Contradiction:
    detail = text.one_line(detail.strip(), _MAX_DETAIL_LENGTH)
    tx.add(row := Contradiction(id=_id(about, cause), about=about, detail=detail, opened_at=tx.now))
    tx.record(kinds.CONTRADICTED, actor=kinds.WORKER, subject=about, detail=detail)
    return row


def _close(tx: ProposalTransaction, row: Contradiction, *, actor: str, reason: str) -> None:
    row.closed_at, row.closed_by, row.reason = tx.now, actor, reason
    row.save()
    tx.record(kinds.CONTRADICTION_CLOSED, actor=actor, subject=row.about, contradiction=row.id, reason=reason)


def _id(about: str, cause: str) -> str:
    return keys.stable_id("contradiction", about, cause)[:32]
