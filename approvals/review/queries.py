"""Raw SQL for signing, and for lists of proposals whose cost must not grow with the length of the queue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from approvals.proposals import money_moved
from approvals.proposals.models import DRILL, Proposal, Queue, status_in
from approvals.proposals.queries import NO_ALARM, not_set_aside
from approvals.proposals.transaction import ProposalTransaction
from approvals.review.models import Decision
from audit import sql
from audit.proof.statuses import FINAL, Status

Position = tuple[datetime, str]

MOST_URGENT = "expires_at, id"
NEWEST = "changed_at DESC, id DESC"

_SCAN_SIZE = 200  # proposals that are tried in order before the index is used
_TERMS = "inbox_terms(summary, iban, reference, proposer, action, wanted, barred)"


def proposals(ids: Collection[str]) -> list[Proposal]:
    return sql.select(Proposal, "WHERE id = ANY(%s)", list(ids))


def decisions_on(ids: Collection[str]) -> list[Decision]:
    return sql.select(Decision, "WHERE proposal_id = ANY(%s) ORDER BY signed_at", list(ids))


def unfunded() -> list[Proposal]:
    workable = f"{NO_ALARM} AND {not_set_aside(Queue.FUND)}"
    return sql.select(Proposal, f"WHERE status = 'unfunded' AND {workable} ORDER BY changed_at")


def take(tx: ProposalTransaction, ids: list[str], status: Status) -> list[Proposal]:
    """Locks those that still have this status, oldest first."""
    return tx.take(f"{status_in([status])} AND id = ANY(%s)", ids, order="changed_at", limit=len(ids))


@dataclass(frozen=True)
class Condition:
    text: str = "true"
    parameters: Sequence[Any] = ()

    def __and__(self, other: Condition) -> Condition:
        return Condition(f"{self.text} AND {other.text}", [*self.parameters, *other.parameters])


def in_review(now: datetime, after: Position | None) -> Condition:
    queue = Condition("status = 'proposal' AND expires_at > %s", [now])
    return queue & Condition("(expires_at, id) > (%s, %s)", after) if after else queue


def changed_before(position: Position | None, *, final: bool) -> Condition:
    queue = Condition(_is_final(final))
    return queue & Condition("(changed_at, id) < (%s, %s)", position) if position else queue


def has_id(ids: Sequence[str]) -> Condition:
    return Condition("id = ANY(%s)", [list(ids)])


def proposed_by(proposer: str, drills: Sequence[str]) -> Condition:
    return Condition("(proposer = %s OR id = ANY(%s))", [proposer, list(drills)])


def not_hidden(hidden: Sequence[str], owner: str, confirmable: Sequence[str]) -> Condition:
    return Condition(
        "(action <> ALL(%s) OR (owner = %s AND action = ANY(%s)))", [list(hidden), owner, list(confirmable)]
    )


def undecided_by(person: str, passkeys: Collection[str], ignored: Collection[Decision]) -> Condition:
    return Condition(
        "NOT EXISTS (SELECT FROM review_decision d WHERE d.proposal_id = p.id AND d.assessment = p.assessment"
        " AND d.person = %s AND d.passkey = ANY(%s) AND d.proposal_id || d.signature <> ALL(%s))",
        [person, list(passkeys), [decision.proposal_id + decision.signature for decision in ignored]],
    )


def open_to_stand_in(own_seats: Collection[str], borrowed: Mapping[str, Collection[str]]) -> Condition:
    """A borrowed seat is of no use where the absent person is excluded, or has approved."""
    lent = (
        " OR (wanted && %s::text[] AND %s <> ALL(barred) AND NOT EXISTS (SELECT FROM review_decision d"
        " WHERE d.proposal_id = p.id AND d.assessment = p.assessment AND d.person = %s AND d.choice = 'approve'))"
    )
    parameters = [value for absent, seats in borrowed.items() for value in (list(seats), absent, absent)]
    return Condition(f"(wanted && %s::text[]{lent * len(borrowed)})", [list(own_seats), *parameters])


def first(queue: Condition, order: str, count: int) -> list[Proposal]:
    return sql.select(Proposal, f"WHERE {queue.text} ORDER BY {order} LIMIT {count:d}", *queue.parameters)


def first_matching(queue: Condition, order: str, count: int, *, tsquery: str, where: Condition) -> list[Proposal]:
    """Where most proposals match, the first few in order fill the page. Where few do, the index finds them."""
    matches = Condition(f"{_TERMS} @@ %s::text::tsquery", [tsquery]) if tsquery else Condition()
    ordered = f"SELECT * FROM proposals_proposal WHERE {queue.text} ORDER BY {order}"

    def select(source: str, parameters: Sequence[Any], where: Condition) -> list[Proposal]:
        ids = f"SELECT id FROM ({source}) p WHERE {where.text} ORDER BY {order} LIMIT {count:d}"
        return sql.select(Proposal, f"WHERE id = ANY(ARRAY({ids})) ORDER BY {order}", *parameters, *where.parameters)

    found = select(f"{ordered} LIMIT {max(_SCAN_SIZE, count):d}", queue.parameters, matches & where)
    if len(found) == count or not tsquery:
        return found
    if not sql.rows(f"SELECT FROM ({ordered} OFFSET {_SCAN_SIZE:d} LIMIT 1) beyond", *queue.parameters):
        return found
    # OFFSET 0 keeps the planner from walking the whole queue in order, in the hope of an early match.
    indexed = (
        "SELECT id FROM (SELECT id, status, expires_at, changed_at FROM proposals_proposal"
        f" WHERE {_is_final(False)} AND {matches.text} OFFSET 0) matching WHERE {queue.text} ORDER BY {order}"
    )
    limit = _SCAN_SIZE
    while True:  # more than once only for someone who has already decided on most of the first matches
        ids = [id for (id,) in sql.rows(f"{indexed} LIMIT {limit:d}", *matches.parameters, *queue.parameters)]
        found = select("SELECT * FROM proposals_proposal WHERE id = ANY(%s)", [ids], where)
        if len(found) == count or len(ids) < limit:
            return found
        limit *= 10


def split_words(text: str) -> list[str]:
    """With the function by which the index folds and splits a summary, so the two cannot disagree."""
    [(words,)] = sql.rows("SELECT inbox_words(%s)", text)
    return list(words)


def last_payments_to(account_keys: Sequence[str], before: Proposal, count: int) -> list[Proposal]:
    """The last payments to these accounts."""
    return sql.select(
        Proposal,
        "WHERE id IN (SELECT id FROM unnest(%s::text[]) payee, LATERAL (SELECT id FROM proposals_proposal"
        f" WHERE iban = payee AND {money_moved.IS_CERTAIN_SQL} AND amount IS NOT NULL AND id <> %s"
        f" ORDER BY changed_at DESC LIMIT {count:d}) paid) ORDER BY changed_at DESC LIMIT {count:d}",
        list(account_keys),
        before.id,
    )


def ended_with_key(keys: Collection[str], statuses: Collection[Status], count: int) -> list[Proposal]:
    """The newest of each status for each duplicate key or summary. It has to match the index `proposal_repeat`."""
    return sql.select(
        Proposal,
        "WHERE id IN (SELECT id FROM unnest(%s::text[]) key, unnest(%s::text[]) ending, LATERAL ("
        " SELECT id FROM proposals_proposal WHERE coalesce(nullif(twin_key, ''), summary) = key AND status = ending"
        " AND status IN ('expired', 'failed', 'rejected', 'succeeded', 'withdrawn') AND allowance = ''"
        f" AND proposer <> '{DRILL}' ORDER BY changed_at DESC LIMIT {count:d}) ended) ORDER BY changed_at DESC",
        list(keys),
        [str(status) for status in statuses],
    )


def last_entry() -> int | None:
    [(entry,)] = sql.rows("SELECT max(id) FROM audit_entry")
    return int(entry) if entry else None


def last_entry_about(ids: Collection[str]) -> int | None:
    [(entry,)] = sql.rows(
        "SELECT max((SELECT max(id) FROM audit_entry WHERE subject = one)) FROM unnest(%s::text[]) one", list(ids)
    )
    return int(entry) if entry else None


def short_contents(digests: list[bytes], max_bytes: int) -> set[bytes]:
    statement = "SELECT digest FROM audit_content WHERE digest = ANY(%b) AND octet_length(raw) <= %s"
    return {digest for (digest,) in sql.rows(statement, digests, max_bytes)}


def _is_final(final: bool) -> str:
    return status_in(FINAL if final else set(Status) - FINAL)
