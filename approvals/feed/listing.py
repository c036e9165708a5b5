"""An agent's own proposals, newest first."""

from collections.abc import Collection

from approvals.feed import queries
from approvals.intake import submit
from approvals.intake.models import Revision
from approvals.proposals import access
from approvals.proposals.models import Proposal
from audit.seals import intact


def page(statuses: Collection[str], before: str | None, limit: int, *, actor: str) -> tuple[list[Proposal], str | None]:
    """The proposals submitted before the one named, and where the next page begins, if there is one."""
    submitted_at = access.read_own(before, actor=actor).submitted_at if before else None
    found = queries.newest_proposals(actor, statuses, submitted_at, before or "", limit + 1)
    shown = intact(found[:limit])
    return shown, shown[-1].id if shown and len(found) > limit else None


def by_key(idempotency_key: str, *, actor: str) -> Proposal | None:
    """The proposal that was submitted or revised under this key."""
    revision = Revision.objects.filter(key=submit.revision_key(idempotency_key, actor=actor)).first()
    return access.read_own(revision.proposal_id, actor=actor) if revision else None
