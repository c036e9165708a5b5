from collections.abc import Iterable
from datetime import timedelta

import psycopg
from psycopg.sql import SQL, Identifier

from audit import sql


def lease_due_task(name: str, interval: timedelta, message_id: str, lease: timedelta) -> bool:
    """A last run that lies well in the future counts as due: the clock has been set back since."""
    statement = """
        WITH added AS (
            INSERT INTO operations_scheduledtask (name, argument, last_run_at, message_id) VALUES (%s, '', now(), '')
            ON CONFLICT DO NOTHING
        )
        UPDATE operations_scheduledtask SET last_run_at = now(), message_id = %s, leased_until = now() + %s
        WHERE name = %s AND argument = '' AND (
            coalesce(leased_until < now(), last_run_at <= now() - %s::interval)
            OR last_run_at > now() + interval '1 minute'
        ) RETURNING true
    """
    return bool(sql.rows(statement, name, message_id, lease, name, interval))


def lease_task_for_argument(name: str, argument: str, message_id: str, lease: timedelta) -> bool:
    statement = """
        INSERT INTO operations_scheduledtask AS t (name, argument, last_run_at, message_id, leased_until)
        SELECT %s, %s, now(), %s, now() + %s WHERE NOT EXISTS (
            SELECT FROM operations_scheduledtask WHERE name = %s AND argument = %s AND leased_until >= now()
        )
        ON CONFLICT (name, argument) DO UPDATE
        SET last_run_at = now(), message_id = excluded.message_id, leased_until = excluded.leased_until
        WHERE t.leased_until < now() RETURNING true
    """
    return bool(sql.rows(statement, name, argument, message_id, lease, name, argument))


def create_broker_queue(connection: psycopg.Connection, queue: str) -> None:
    """Unlogged, so that no message waits for the disk. The lock is for workers that start at the same moment."""
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('broker queues', 0))")
        if connection.execute("SELECT to_regclass(%s)", [f"pgmq.q_{queue}"]).fetchone() == (None,):
            connection.execute("SELECT pgmq.create_unlogged(%s)", [queue])
            connection.execute("SELECT pgmq.enable_notify_insert(%s, 0)", [queue])


def broker_queues_with_messages(connection: psycopg.Connection, queues: Iterable[str]) -> list[str]:
    one_queue = SQL("SELECT {} WHERE EXISTS (SELECT FROM {} WHERE vt <= clock_timestamp())")
    statement = SQL(" UNION ALL ").join(one_queue.format(queue, Identifier("pgmq", f"q_{queue}")) for queue in queues)
    return [queue for (queue,) in connection.execute(statement, prepare=True)]
