"""Raw SQL for reading and locking proposals, and for running totals and their seals."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.proposals.models import Proposal, Queue, status_in
from audit import sql
from audit.proof.statuses import UNSENT, Status

# Conditions on the proposal `t`
NO_ALARM = "NOT EXISTS (SELECT FROM audit_alarm WHERE subject = t.id)"
OVERDUE_AT = f"{status_in(UNSENT)} AND expires_at <= %s"

TOTAL_ALARM_PREFIX = "total-"  # an alarm's subject is this and the name of the total's seal

_ADD_TO_TOTALS = """
    INSERT INTO proposals_total AS t (key, currency, bucket, amount)
    SELECT key, currency, to_timestamp(bucket), amount
    FROM json_to_recordset(%s) AS new(key text, currency text, bucket bigint, amount numeric)
    ON CONFLICT (key, currency, bucket) DO UPDATE SET amount = t.amount + excluded.amount
"""
_UPDATE_SEALS = """
    UPDATE proposals_totalseal s SET version = new.version, nonce = new.nonce, tag = new.tag
    FROM json_populate_recordset(NULL::proposals_totalseal, %s) new WHERE s.name = new.name AND s.name = ANY(%s)
"""

TotalChanges = Mapping[str, Sequence[tuple[str, int, int]]]  # by key: currency, bucket and amount


class Seal(NamedTuple):
    name: str
    version: int  # 0 if it was never written
    nonce: str
    tag: str


class SealedTotal(NamedTuple):
    seal: Seal
    key: str
    rows: list[tuple[str, Any, str]]  # currency, bucket and amount, unparsed, as SQL can store NaN or infinity there
    has_alarm: bool


def not_set_aside(queue: Queue, id: str = "t.id") -> str:
    """A condition on the proposal with this id."""
    waiting = f"aside.proposal_id = {id} AND aside.queue = '{queue.value}' AND aside.retry_at > now()"
    return f"NOT EXISTS (SELECT FROM proposals_setaside aside WHERE {waiting})"


def payments_in(statuses: Iterable[Status]) -> str:
    """A condition on the proposal `t`."""
    return f"{status_in(statuses)} AND amount IS NOT NULL"


def proposals_by_id(ids: list[str]) -> list[Proposal]:
    return sql.select(Proposal, "WHERE id = ANY(%s)", ids)


def lock_proposals(ids: list[str]) -> list[Proposal]:
    return sql.select(Proposal, "WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", ids)


def lock_from_queue(condition: str, *parameters: Any, order: str, limit: int | None) -> list[Proposal]:
    most = "ALL" if limit is None else f"{limit:d}"
    tail = f"WHERE {condition} AND {NO_ALARM} ORDER BY {order} LIMIT {most} FOR NO KEY UPDATE SKIP LOCKED"
    return sql.select(Proposal, tail, *parameters)


def read_totals(keys_by_name: Mapping[str, str | None]) -> list[SealedTotal]:
    """Where no key is given, it is the one that is stored with the seal."""
    found = sql.rows(
        f"""
        SELECT wanted.name, coalesce(s.version, 0), coalesce(s.nonce, ''), coalesce(s.tag, ''),
            coalesce(wanted.key, s.key, ''),
            (SELECT json_agg(json_build_array(currency, date_part('epoch', bucket), amount::text))
             FROM proposals_total WHERE key = coalesce(wanted.key, s.key)),
            (SELECT true FROM audit_alarm WHERE subject = '{TOTAL_ALARM_PREFIX}' || wanted.name LIMIT 1)
        FROM json_to_recordset(%s) AS wanted(name text COLLATE "C", key text COLLATE "C")
        LEFT JOIN LATERAL (SELECT * FROM proposals_totalseal WHERE name = wanted.name OFFSET 0) s ON true
        """,
        sql.as_json([{"name": name, "key": key} for name, key in keys_by_name.items()]),
    )
    return [SealedTotal(Seal(*seal), key, rows or [], bool(has_alarm)) for *seal, key, rows, has_alarm in found]


def totals_with_first_word(words: list[str]) -> list[tuple[str, Decimal]]:
    """The key and amount of every row whose key is one of these words, a space, and anything."""
    return sql.rows(
        "SELECT key, amount FROM json_array_elements_text(%s) word, LATERAL (SELECT * FROM proposals_total"
        ' WHERE key > word COLLATE "C" AND key < (word || \'!\') COLLATE "C" OFFSET 0) t',
        sql.as_json(words),
    )


def lock_seals(keys_by_name: Mapping[str, str]) -> list[Seal]:
    """Creates those that are missing. Sorted, so that two transactions never lock them in opposite orders."""
    if not keys_by_name:
        return []
    locked = sql.rows(
        """
        INSERT INTO proposals_totalseal AS s (name, key, version, nonce, tag)
        SELECT name, key, 0, '', '' FROM json_to_recordset(%s) AS wanted(name text, key text)
        ON CONFLICT (name) DO UPDATE SET key = excluded.key RETURNING name, version, nonce, tag
        """,
        sql.as_json([{"name": name, "key": key} for name, key in sorted(keys_by_name.items())]),
    )
    return [Seal(*row) for row in locked]


def add_to_totals(changes: TotalChanges) -> None:
    sql.rows(_ADD_TO_TOTALS, _changes_as_json(changes))


def update_seals(seals: Sequence[Seal]) -> None:
    sql.rows(_UPDATE_SEALS, *_seal_parameters(seals))


def add_to_totals_and_update_seals(changes: TotalChanges, seals: Sequence[Seal]) -> None:
    sql.rows(f"WITH added AS ({_ADD_TO_TOTALS}) {_UPDATE_SEALS}", _changes_as_json(changes), *_seal_parameters(seals))


def delete_empty_totals(keys_by_name: Mapping[str, str]) -> None:
    """A seal whose rows are all gone also loses its key, which may hold an account number."""
    sql.rows(
        """
        WITH dropped AS (DELETE FROM proposals_total WHERE key = ANY(%s) AND amount = 0)
        UPDATE proposals_totalseal s SET key = '' WHERE name = ANY(%s)
        AND NOT EXISTS (SELECT FROM proposals_total WHERE key = s.key AND amount <> 0)
        """,
        list(keys_by_name.values()),
        list(keys_by_name),
    )


def _seal_parameters(seals: Sequence[Seal]) -> tuple[str, list[str]]:
    return sql.as_json([seal._asdict() for seal in seals]), [seal.name for seal in seals]


def _changes_as_json(changes: TotalChanges) -> str:
    return sql.as_json(
        [
            {"key": key, "currency": currency, "bucket": bucket, "amount": str(amount)}
            for key, rows in sorted(changes.items())
            for currency, bucket, amount in sorted(rows)
        ]
    )
