"""Migration operations that make PostgreSQL itself enforce a table's rules.

Released migrations call `trigger`, `refuse` and `watch_authority`, so the SQL that they return must never change.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.migrations import RunSQL

from audit import queries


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
    """Switches off a table's `refuse` trigger, as its owner can. Use it in a transaction, so no one sees it off."""
    guarded = queries.has_guard(table)
    if guarded:
        queries.set_guard(table, enabled=False)
    yield
    if guarded:
        queries.set_guard(table, enabled=True)
