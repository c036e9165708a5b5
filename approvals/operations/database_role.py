"""The database role that the console runs as. It owns no table, so it cannot switch off the log's guards."""

from django.db import connection, transaction
from psycopg.errors import InsufficientPrivilege
from psycopg.sql import SQL, Identifier

from audit import sql

NOT_THE_OWNER = "Run this with the DATABASE_URL of the database's owner."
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
_QUEUE_TABLES = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'pgmq' AND tableowner <> %s"
_CAN_ALTER = """
    SELECT pg_has_role(who, relowner, 'MEMBER') OR pg_has_role(who, datdba, 'MEMBER')
        OR has_table_privilege(who, 'audit_entry', 'UPDATE, DELETE, TRUNCATE, TRIGGER')
    FROM pg_class, pg_database, coalesce(%s::name, current_user) who
    WHERE pg_class.oid = 'audit_entry'::regclass AND datname = current_database()
"""


class RoleError(Exception):
    pass


def explain(error: BaseException, advice: str) -> str:
    """The error's words, with advice if a lack of rights lies behind it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, InsufficientPrivilege):
            return f"PostgreSQL says: {cause.diag.message_primary}. {advice}"
        cause = cause.__context__
    return str(error)


def can_alter_log(role: str | None = None) -> bool:
    return bool(sql.rows(_CAN_ALTER, role)[0][0])


@transaction.atomic
def grant(role: str) -> None:
    """Run by the database's owner."""
    if not sql.rows("SELECT FROM pg_roles WHERE rolname = %s", role):
        raise RoleError(f"PostgreSQL has no role {role}. Make it first: createuser --pwprompt {role}")
    if sql.rows("SELECT to_regclass('audit_entry') IS NULL")[0][0]:
        raise RoleError("The database is empty. Run `countersign init` or `countersign restore` first.")
    if not can_alter_log():
        raise RoleError(NOT_THE_OWNER)
    # The worker makes its own queues, and must own them. A message that is lost here is sent again.
    for (table,) in sql.rows(_QUEUE_TABLES, role):
        if table.startswith("q_"):
            sql.rows("SELECT pgmq.drop_queue(%s::text)", table.removeprefix("q_"))
    names = {"role": Identifier(role), "database": Identifier(connection.settings_dict["NAME"])}
    with connection.cursor() as cursor:
        cursor.execute(SQL(_GRANTS).format(**names).as_string())
        for (table,) in sql.rows(_QUEUE_TABLES, role):
            cursor.execute(SQL("GRANT ALL ON {} TO {}").format(Identifier("pgmq", table), names["role"]).as_string())
    if can_alter_log(role):
        raise RoleError(
            f"{role} is a superuser or has the owner's rights, so it could alter the log. Use a plain role."
        )
