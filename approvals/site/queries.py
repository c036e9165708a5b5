from collections.abc import Iterable, Sequence

from audit import sql
from audit.seals import Sealed


def applied_migrations() -> set[tuple[str, str]]:
    """App and name. Django's own recorder would load its migration machinery into every server."""
    return set(sql.rows("SELECT app::text, name::text FROM django_migrations"))


def durability_settings_that_are_off() -> list[str]:
    statement = "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'"
    return [name for (name,) in sql.rows(statement)]


def count_other_connections() -> int:
    statement = """
        SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL
    """
    return int(sql.rows(statement)[0][0])


def lock_tables(models: Iterable[type[Sealed]]) -> None:
    sql.rows(f"LOCK TABLE {', '.join(model._meta.db_table for model in models)}")


def save_seals(model: type[Sealed], rows: Sequence[Sealed]) -> None:
    table, key = model._meta.db_table, [field.attname for field in model._meta.pk_fields]
    same_key = " AND ".join(f't."{name}" = new."{name}"' for name in key)
    sql.rows(
        f"UPDATE {table} t SET seal = new.seal FROM json_populate_recordset(NULL::{table}, %s) new WHERE {same_key}",
        sql.as_json([{name: getattr(row, name) for name in (*key, "seal")} for row in rows]),
    )
