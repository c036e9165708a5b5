"""The database role that the console runs as. It owns no table, so it cannot switch off the log's guards."""

from django.db import transaction
from psycopg.errors import InsufficientPrivilege

from approvals.operations import queries

NOT_THE_OWNER = "Run this with the DATABASE_URL of the database's owner."


class RoleError(Exception):
    pass


def explain(error: BaseException, advice: str) -> str:
    """The error's message, with advice if a lack of rights lies behind it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, InsufficientPrivilege):
            return f"PostgreSQL says: {cause.diag.message_primary}. {advice}"
        cause = cause.__context__
    return str(error)


def can_alter_log(role: str | None = None) -> bool:
    return queries.can_alter_log(role)


@transaction.atomic
def grant(role: str) -> None:
    """Run by the database's owner."""
    if not queries.role_exists(role):
        raise RoleError(f"PostgreSQL has no role {role}. Make it first: createuser --pwprompt {role}")
    if not queries.table_exists("audit_entry"):
        raise RoleError("The database is empty. Run `countersign init` or `countersign restore` first.")
    if not can_alter_log():
        raise RoleError(NOT_THE_OWNER)
    # The worker makes its own queues, and must own them. A message that is lost here is sent again.
    queries.drop_broker_queues_not_owned_by(role)
    queries.grant_console_rights(role)
    if can_alter_log(role):
        raise RoleError(
            f"{role} is a superuser or has the owner's rights, so it could alter the log. Use a plain role."
        )
