"""The version of everything that grants or limits authority: people, keys, agents, policy, budgets.

All of that is small and rarely changes, so each process keeps it in memory, by version. Triggers take an
exclusive lock and change the version on any write to it; `hold` takes the same lock shared. So a revocation
is either seen by a dispatch, or waits until that dispatch has committed.
"""

from typing import NewType

from django.db.migrations import RunSQL

from audit import guards, sql

Version = NewType("Version", str)


def version() -> Version:
    [(value,)] = sql.rows("SELECT value FROM identity_authorityversion")
    return Version(value)


def hold(*, exclusive: bool = False) -> Version:
    """The present version. No one else can change it until this transaction ends."""
    [(value,)] = sql.rows("SELECT identity_hold_authority(%s)", exclusive)
    return Version(value)


def watch(table: str) -> RunSQL:
    """The migration operation that makes a table part of the version."""
    return guards.trigger(
        table,
        "changes_authority",
        "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION identity_change_authority()",
    )
