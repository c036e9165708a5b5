"""An agent's own proposals, newest first."""

from collections.abc import Collection

from approvals.intake import submit
from approvals.intake.models import Revision
from approvals.proposals import access
from approvals.proposals.models import Proposal
from audit import sql
from audit.seals import intact

# One short walk down the index for each status, however many proposals there are.
_PAGE = """
    WHERE id = ANY(ARRAY(
        SELECT newest.id FROM unnest(%s::text[]) AS wanted(status), LATERAL (
            SELECT id, submitted_at FROM proposals_proposal
            WHERE proposer = %s AND status = wanted.status AND (submitted_at, id) < (%s::text::timestamptz, %s)
            ORDER BY submitted_at DESC, id DESC LIMIT %s
        ) newest ORDER BY submitted_at DESC, id DESC LIMIT %s
    )) ORDER BY submitted_at DESC, id DESC
"""


def page(statuses: Collection[str], before: str | None, limit: int, *, actor: str) -> tuple[list[Proposal], str | None]:
    """The proposals submitted before the one named, and where the next page begins, if there is one."""
    edge = access.read_own(before, actor=actor).submitted_at.isoformat() if before else "infinity"
    found = sql.select(Proposal, _PAGE, [*{*map(str, statuses)}], actor, edge, before or "", limit + 1, limit + 1)
    shown = intact(found[:limit])
    return shown, shown[-1].id if shown and len(found) > limit else None


def by_key(idempotency_key: str, *, actor: str) -> Proposal | None:
    """The proposal that was submitted or revised under this key."""
    found = sql.select(Revision, "WHERE key = %s", submit.revision_key(idempotency_key, actor=actor))
    return access.read_own(found[0].proposal_id, actor=actor) if found else None
