"""Raw SQL for what every request or signature needs: the version of authority, challenges and passkey counters."""

from collections.abc import Iterable

from approvals.identity.models import Authoritative, Challenge, PasskeyState
from audit import sql


def authority_version() -> str:
    [(version,)] = sql.rows("SELECT generation || ' ' || value FROM identity_authorityversion")
    return str(version)


def lock_authority(*, exclusive: bool, idle_timeout: str, timeout: str, later_timeout: str) -> str:
    """Returns the version. It is a transaction's first statement, so it also makes that transaction's settings."""
    [(_, version, *_)] = sql.rows(
        "SELECT set_config('lock_timeout', %s, true), identity_hold_authority(%s),"
        " set_config('lock_timeout', %s, true), set_config('idle_in_transaction_session_timeout', %s, true), "
        + sql.PLAN_ONCE,
        timeout,
        exclusive,
        later_timeout,
        idle_timeout,
    )
    return str(version)


def digest_of_seals(models: Iterable[type[Authoritative]]) -> bytes | None:
    """One SHA-256 over the seals of all their rows. None if there are no rows."""
    seals = " UNION ALL ".join(f"SELECT seal FROM {model._meta.db_table}" for model in models)
    [(digest,)] = sql.rows(
        f"SELECT sha256(convert_to(string_agg(seal, ' ' ORDER BY seal COLLATE \"C\"), 'UTF8')) FROM ({seals}) every_row"
    )
    return digest and bytes(digest)


def delete_challenges(ids: list[str]) -> list[Challenge]:
    """Returns those that were there."""
    return sql.delete(Challenge, "WHERE id = ANY(%s)", ids)


def lock_passkey_states(passkeys: list[str]) -> list[PasskeyState]:
    return sql.select(PasskeyState, "WHERE passkey_id = ANY(%s) ORDER BY passkey_id FOR UPDATE", passkeys)
