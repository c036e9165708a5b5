"""Migration operations that make PostgreSQL itself keep a table's promises.

Released migrations call `trigger`, `refuse` and `watch_authority`, so the SQL that they return must never change.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.migrations import RunSQL

from audit import sql


def trigger(table: str, name: str, definition: str) -> RunSQL:
    """A trigger that no session setting switches off. `definition` says {table} for the table."""
    return RunSQL(
        [
            f"CREATE TRIGGER {name} {definition.format(table=table)}",
            f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}",
        ],
        f"DROP TRIGGER {name} ON {table}",
    )


def refuse(table: str, operations: str = "UPDATE OR DELETE OR TRUNCATE") -> RunSQL:
    return trigger(table, "refuse", f"BEFORE {operations} ON {{table}} EXECUTE FUNCTION audit_refuse()")


def watch_authority(table: str) -> RunSQL:
    """Makes every write to a table change the version of authority."""
    return trigger(
        table,
        "changes_authority",
        "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION identity_change_authority()",
    )


@contextmanager
def lifted(table: str) -> Iterator[None]:
    """Lets the table's owner past `refuse`. Use it inside a transaction, so that no one else sees the guard down."""
    guarded = sql.rows("SELECT FROM pg_trigger WHERE tgrelid = %s::text::regclass AND tgname = 'refuse'", table)
    if guarded:
        sql.rows(f"ALTER TABLE {table} DISABLE TRIGGER refuse")
    yield
    if guarded:
        sql.rows(f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER refuse")
