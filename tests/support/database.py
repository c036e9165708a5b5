"""Puts the tests' database back to a saved state.

Copying a template is slow, and ends the connection of every thread that serves requests. So where a test has changed
only rows, the tables that it touched are refilled in place. After anything else the template is copied.
"""

import time
from contextlib import suppress

import psycopg
from django.conf import settings
from django.db import connection as django_connection

from audit import sql

_TABLES = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384"  # lower ones are built in
_SEQUENCES = """
    SELECT format('SELECT setval(%L, %s, %L)', schemaname || '.' || sequencename,
                  coalesce(last_value, start_value), last_value IS NOT NULL) FROM pg_sequences
"""
_GUARDS = "SELECT tgrelid::regclass::text, tgname FROM pg_trigger WHERE tgenabled = 'A'"
# What a test can change apart from rows: the schema, rights, the database's settings, and locks that it left behind.
_CATALOGS = [
    *(f"{catalog} WHERE oid >= 16384" for catalog in ("pg_class", "pg_trigger", "pg_proc", "pg_constraint")),
    "pg_attribute WHERE attrelid >= 16384",
    "pg_namespace",
    "pg_db_role_setting",
    "pg_database WHERE datname = current_database()",
]
_LOCKS_LEFT = """
    SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
_SESSIONS = "FROM pg_stat_activity WHERE datname = 'countersign'"


def disconnect_all():
    """Ends every thread's connection to the database, as stopping the console would."""
    django_connection.close()
    with psycopg.connect(settings.DATABASE_URL, dbname="postgres", autocommit=True) as connection:
        while connection.execute(f"SELECT pg_terminate_backend(pid) {_SESSIONS}").rowcount:
            time.sleep(0.002)


def _reset_own_session():
    """A test may have changed settings on its own connection."""
    sql.drop_dead_connection()
    if django_connection.connection:
        django_connection.connection.execute("RESET SESSION AUTHORIZATION; RESET ALL")


class Database:
    def __init__(self, maintenance):
        self._maintenance = maintenance
        self._copy = None

    def save(self, template):
        disconnect_all()
        self._maintenance.execute(f"CREATE DATABASE {template} TEMPLATE countersign")

    def restore(self, template):
        if self._copy:
            with suppress(psycopg.OperationalError):  # the test ended its connection
                if self._copy.template == template and self._copy.only_rows_changed():
                    self._copy.refill()
                    _reset_own_session()
                    return
            self._copy.connection.close()
        django_connection.close()
        self._maintenance.execute("DROP DATABASE countersign WITH (FORCE)")
        self._maintenance.execute(f"CREATE DATABASE countersign TEMPLATE {template}")
        self._copy = _Copy(template, psycopg.connect(settings.DATABASE_URL, autocommit=True))


class _Copy:
    """A new copy of a template, and the rows that it began with."""

    def __init__(self, template, connection):
        self.template, self.connection = template, connection
        self._rows = {table: self._read(table) for (table,) in connection.execute(_TABLES).fetchall()}
        self._sequences = [statement for (statement,) in connection.execute(_SEQUENCES)]
        self._guards = connection.execute(_GUARDS).fetchall()
        connection.execute("SET session_replication_role = replica")  # no triggers, but for the guards
        self._remember()

    def only_rows_changed(self):
        return self._stamps(_CATALOGS) == self._catalog_stamps and not self.connection.execute(_LOCKS_LEFT).rowcount

    def refill(self):
        changed = [table for table, stamp in self._stamps(self._rows).items() if stamp != self._table_stamps[table]]
        guards = [(table, name) for table, name in self._guards if table in changed]
        with self.connection.transaction():
            self._run(f"ALTER TABLE {table} DISABLE TRIGGER {name}" for table, name in guards)
            self._run(f"DELETE FROM {table}" for table in changed)
            for table in changed:
                self._write(table, self._rows[table])
            self._run(f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}" for table, name in guards)
            self._run(self._sequences)
        self._remember()

    def _remember(self):
        self._table_stamps, self._catalog_stamps = self._stamps(self._rows), self._stamps(_CATALOGS)

    def _stamps(self, tables):
        """For each table, a value that changes with any insert, update or delete."""
        stamps = ", ".join(f"(SELECT count(*) || ' ' || sum(xmin::text::bigint) FROM {table})" for table in tables)
        return dict(zip(tables, self.connection.execute(f"SELECT {stamps}", prepare=True).fetchone(), strict=True))

    def _run(self, statements):
        self.connection.execute(";".join(statements), prepare=False)

    def _read(self, table):
        with self.connection.cursor().copy(f"COPY {table} TO STDOUT") as copy:
            return b"".join(copy)

    def _write(self, table, rows):
        if rows:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(rows)
