"""Each agent's feed of changes. Writers share no lock: whoever reads first numbers what has been committed."""

from django.db import transaction

from approvals.core import exceptions
from approvals.feed import queries
from approvals.feed.models import Item
from approvals.proposals.models import Proposal
from audit import keys, sql
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.seals import intact

START = "0"
CURSOR_PATTERN = r"^(0|[1-9][0-9]{0,17}-[0-9a-f]{12})$"
CHANGED = "changed"  # what the listener hears, after the proposer's id

_BATCH_SIZE = 1000


def assign_positions(proposer: str) -> bool:
    """Numbers changes that have arrived, and says whether more may be waiting."""
    if not queries.has_arrivals(proposer):
        return False
    with transaction.atomic():
        sql.lock(f"feed {proposer}")
        count = queries.move_arrivals_to_feed(proposer, _BATCH_SIZE, notification=f"{proposer} {CHANGED}")
    return count == _BATCH_SIZE


def assign_all_positions() -> None:
    """Wakes the agents that wait on their feed, and keeps the backlog short for those that never read it."""
    for proposer in queries.proposers_with_arrivals():
        while assign_positions(proposer):
            pass


def cursor_of(item: Item) -> str:
    """Names the change as well as its place, which a restored database may give to another."""
    return f"{item.place}-{keys.stable_id('feed', item.proposer, item.proposal, item.status, item.at.timestamp())[:12]}"


def position_of(cursor: str) -> int:
    return int(cursor.partition("-")[0])


def as_json(item: Item) -> JSON:
    at = canonical.timestamp(item.at)
    return {"cursor": cursor_of(item), "id": item.proposal, "status": item.status, "revision": item.revision, "at": at}


def newest(proposer: str) -> str:
    while assign_positions(proposer):
        pass
    last = Item.objects.filter(proposer=proposer).order_by("place").last()
    return cursor_of(last) if last else START


def after(cursor: str, limit: int, *, proposer: str) -> list[Item]:
    assign_positions(proposer)
    first = position_of(cursor)
    items = queries.items_between(proposer, first, first + limit)
    if cursor == START:
        return items
    if not items or cursor_of(items[0]) != cursor:
        detail = "This cursor is not in your feed; the database may have been restored. Read again without it."
        raise exceptions.Conflict("unknown_cursor", detail)
    return items[1:]


def proposals_of(ids: set[str], proposer: str) -> dict[str, Proposal]:
    """As they stand now. One that raised an alarm is left out, so that it holds up no other."""
    found = intact(queries.proposals_by_id(ids)) if ids else []
    return {proposal.id: proposal for proposal in found if proposal.proposer == proposer}
