"""Each agent's feed of changes. Writers share no lock: whoever reads first numbers what has been committed."""

from django.db import transaction

from approvals.core import exceptions
from approvals.feed.models import Item
from approvals.proposals.models import Proposal
from audit import keys, sql
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.seals import intact

START = "0"
CURSOR_PATTERN = r"^(0|[1-9][0-9]{0,17}-[0-9a-f]{12})$"
CHANGED = "changed"  # what the listener hears, after the proposer's id

_ARRIVALS_AT_ONCE = 1000
_PLACE = f"""
    WITH arrived AS (
        DELETE FROM feed_arrival WHERE id = ANY(ARRAY(
            SELECT id FROM feed_arrival WHERE proposer = %s ORDER BY id LIMIT {_ARRIVALS_AT_ONCE}
        )) RETURNING id, proposer, changes
    ), placed AS (
        INSERT INTO feed_item (proposer, place, proposal, status, revision, at)
        SELECT proposer, (SELECT coalesce(max(place), 0) FROM feed_item WHERE proposer = %s)
            + row_number() OVER (ORDER BY id, at, proposal), proposal, status, revision, at
        FROM arrived, jsonb_to_recordset(changes) AS change(proposal text, status text, revision int, at timestamptz)
    )
    SELECT count(*), pg_notify('proposal_status', %s) FROM arrived
"""


def assign_positions(proposer: str) -> bool:
    """Numbers changes that have arrived, and says whether more may be waiting."""
    if not sql.rows("SELECT 1 FROM feed_arrival WHERE proposer = %s ORDER BY id LIMIT 1", proposer):
        return False
    with transaction.atomic():
        sql.lock(f"feed {proposer}")
        [(count, _)] = sql.rows(_PLACE, proposer, proposer, f"{proposer} {CHANGED}")
    return bool(count == _ARRIVALS_AT_ONCE)


def assign_all_positions() -> None:
    """Keeps the backlog short for agents that never read their feed."""
    for (proposer,) in sql.rows("SELECT DISTINCT proposer FROM feed_arrival"):
        while assign_positions(proposer):
            pass


def cursor_of(item: Item) -> str:
    """Names the change as well as its place, which a restored database may give to another."""
    return f"{item.place}-{keys.stable_id('feed', item.proposer, item.proposal, item.status, item.at.timestamp())[:12]}"


def position_of(cursor: str) -> int:
    return int(cursor.partition("-")[0])


def described(item: Item) -> JSON:
    at = canonical.timestamp(item.at)
    return {"cursor": cursor_of(item), "id": item.proposal, "status": item.status, "revision": item.revision, "at": at}


def newest(proposer: str) -> str:
    while assign_positions(proposer):
        pass
    last = sql.select(Item, "WHERE proposer = %s ORDER BY place DESC LIMIT 1", proposer)
    return cursor_of(last[0]) if last else START


def after(cursor: str, limit: int, *, proposer: str) -> list[Item]:
    assign_positions(proposer)
    first = position_of(cursor)
    items = sql.select(
        Item, "WHERE proposer = %s AND place BETWEEN %s AND %s ORDER BY place", proposer, first, first + limit
    )
    if cursor == START:
        return items
    if not items or cursor_of(items[0]) != cursor:
        detail = "This cursor is not in your feed; the database may have been restored. Read again without it."
        raise exceptions.Conflict("unknown_cursor", detail)
    return items[1:]


def proposals_of(ids: set[str], proposer: str) -> dict[str, Proposal]:
    """As they stand now. One that raised an alarm is left out, so that it holds up no other."""
    found = intact(sql.select(Proposal, "WHERE id = ANY(%s)", [*ids])) if ids else []
    return {proposal.id: proposal for proposal in found if proposal.proposer == proposer}
