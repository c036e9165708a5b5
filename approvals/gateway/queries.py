"""The SQL that runs for every call through a gateway."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import psycopg

from approvals.gateway.models import Call
from audit import sql

WORKER_CHANNEL = "gateway_calls"  # its payload is the name of an executor

# Conditions on the proposal `t`
IS_AWAITED_AT = "(SELECT %s < ANY(waiting_until) FROM gateway_call WHERE proposal_id = t.id)"
UNAWAITED_SINCE = """
    status = 'authorized' AND executor = %s AND (
        SELECT %s > ALL(waiting_until || waited_until || t.changed_at) FROM gateway_call WHERE proposal_id = t.id)
"""

# Rows are locked in one order, as a batch of callers may overlap with another's.
_LOCKED = (
    "c.proposal_id = ANY(ARRAY(SELECT proposal_id FROM gateway_call WHERE proposal_id = ANY(%s)"
    " ORDER BY proposal_id FOR NO KEY UPDATE))"
)


def latest_calls(keys: Collection[str]) -> list[Call]:
    newest = (
        "SELECT (SELECT proposal_id FROM gateway_call WHERE key = wanted ORDER BY number DESC LIMIT 1)"
        " FROM unnest(%s::text[]) wanted"
    )
    return sql.select(Call, f"WHERE proposal_id = ANY(ARRAY({newest}))", list(keys))


def offered_digests(executors: Iterable[str]) -> dict[str, dict[str, str]]:
    return dict(sql.rows("SELECT executor, digests FROM gateway_offer WHERE executor = ANY(%s)", list(executors)))


def add_waiters(waiters: Collection[tuple[str, datetime]], now: datetime) -> None:
    """Each is a proposal's id and a deadline. The deadlines that have passed are dropped."""
    sql.rows(
        f"""
        UPDATE gateway_call c SET waited_until = %s, waiting_until = ARRAY(
            SELECT deadline FROM unnest(waiting_until) deadline WHERE deadline > %s UNION ALL
            SELECT until FROM json_to_recordset(%s) AS new(id text, until timestamptz) WHERE id = c.proposal_id)
        WHERE {_LOCKED}
        """,
        now,
        now,
        sql.as_json([{"id": id, "until": until} for id, until in waiters]),
        [id for id, _ in waiters],
    )


def remove_waiters(waiters: Collection[tuple[str, datetime, int]], now: datetime) -> None:
    """Each is a proposal's id, a deadline, and what to add to the count of its deliveries.

    Where all were answered, the commit waits for no disk: if it is lost, their results only await take-up again.
    """
    durability = "off" if all(delivered > 0 for _, _, delivered in waiters) else "on"
    sql.rows(
        f"""
        UPDATE gateway_call c SET waited_until = %s,
            waiting_until = ARRAY(SELECT unnest(waiting_until) EXCEPT ALL SELECT unnest(leaving.deadlines)),
            deliveries = deliveries + leaving.delivered,
            delivered_at = CASE WHEN leaving.delivered > 0 THEN %s ELSE delivered_at END
        FROM (SELECT id, array_agg(until) AS deadlines, sum(delivered) AS delivered
              FROM json_to_recordset(%s) AS waiter(id text, until timestamptz, delivered integer) GROUP BY id) leaving
        WHERE leaving.id = c.proposal_id AND {_LOCKED}
        RETURNING set_config('synchronous_commit', %s, true)
        """,
        now,
        now,
        sql.as_json([{"id": id, "until": until, "delivered": delivered} for id, until, delivered in waiters]),
        [id for id, _, _ in waiters],
        durability,
    )


def listen_for_calls(connection: psycopg.Connection[Any]) -> None:
    connection.execute(f"LISTEN {WORKER_CHANNEL}")


def notify(channel: str, payloads: Iterable[str]) -> None:
    sql.rows("SELECT pg_notify(%s, payload) FROM unnest(%s::text[]) payload", channel, list(payloads))
