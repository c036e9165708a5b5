from collections.abc import Iterable
from datetime import datetime, timedelta

import psycopg
from django import db
from django.db import transaction
from psycopg.sql import SQL, Identifier

from audit import sql

_GRANTS = """
    GRANT CONNECT ON DATABASE {database} TO {role};
    -- A temporary table could stand in for one that a guard reads.
    REVOKE TEMPORARY ON DATABASE {database} FROM PUBLIC, {role};
    GRANT USAGE ON SCHEMA public TO {role};
    REVOKE ALL ON ALL TABLES IN SCHEMA public FROM {role};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role};
    GRANT SELECT, USAGE ON ALL SEQUENCES IN SCHEMA public TO {role};
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {role};
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, USAGE ON SEQUENCES TO {role};
    REVOKE UPDATE, DELETE ON audit_entry, audit_leaf, audit_erasure FROM {role};
    REVOKE UPDATE ON audit_content, audit_pending FROM {role};
    REVOKE INSERT, UPDATE, DELETE ON django_migrations FROM {role};
    GRANT USAGE, CREATE ON SCHEMA pgmq TO {role};
"""


def ping() -> None:
    sql.rows("SELECT")


def table_exists(name: str) -> bool:
    return bool(sql.rows("SELECT to_regclass(%s) IS NOT NULL", name)[0][0])


def oldest_unsigned_entry_time() -> datetime | None:
    statement = """
        SELECT time FROM audit_entry
        WHERE id = (SELECT split_part(entries, ' ', 1)::bigint FROM audit_pending ORDER BY id LIMIT 1)
    """
    return next((time for (time,) in sql.rows(statement)), None)


def role_exists(role: str) -> bool:
    return bool(sql.rows("SELECT FROM pg_roles WHERE rolname = %s", role))


def can_alter_log(role: str | None) -> bool:
    """None stands for the role of this connection."""
    statement = """
        SELECT pg_has_role(who, relowner, 'MEMBER') OR pg_has_role(who, datdba, 'MEMBER')
            OR has_table_privilege(who, 'audit_entry', 'UPDATE, DELETE, TRUNCATE, TRIGGER')
        FROM pg_class, pg_database, coalesce(%s::name, current_user) who
        WHERE pg_class.oid = 'audit_entry'::regclass AND datname = current_database()
    """
    return bool(sql.rows(statement, role)[0][0])


def grant_console_rights(role: str) -> None:
    grantee, database = Identifier(role), Identifier(db.connection.settings_dict["NAME"])
    with db.connection.cursor() as cursor:
        cursor.execute(SQL(_GRANTS).format(role=grantee, database=database).as_string())
        for table in _broker_tables_not_owned_by(role):
            cursor.execute(SQL("GRANT ALL ON {} TO {}").format(Identifier("pgmq", table), grantee).as_string())


def drop_broker_queues_not_owned_by(role: str) -> None:
    for table in _broker_tables_not_owned_by(role):
        if table.startswith("q_"):
            sql.rows("SELECT pgmq.drop_queue(%s::text)", table.removeprefix("q_"))


def _broker_tables_not_owned_by(role: str) -> list[str]:
    statement = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'pgmq' AND tableowner <> %s"
    return [table for (table,) in sql.rows(statement, role)]


@transaction.atomic
def install_broker_schema() -> None:
    from pgmq.install import get_embedded_install_sql

    if not table_exists("pgmq.meta"):
        with db.connection.cursor() as cursor:
            cursor.execute("CREATE SCHEMA IF NOT EXISTS pgmq")
            cursor.execute(get_embedded_install_sql())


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
