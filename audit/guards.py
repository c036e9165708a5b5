"""Migration operations that make PostgreSQL itself keep a table's promises."""

from django.db.migrations import RunSQL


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
