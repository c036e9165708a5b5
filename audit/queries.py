"""The log's raw SQL: what runs for every transaction or checkpoint, and what the ORM cannot say."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import connection

from audit import sql
from audit.proof.canonical import JSON
from audit.proof.merkle import HASH_SIZE

_APPEND = """
    WITH stored AS (
        INSERT INTO audit_content (digest, raw)
        SELECT * FROM unnest(%b::bytea[], %b::bytea[]) ON CONFLICT DO NOTHING
    ), appended AS (
        INSERT INTO audit_entry (raw, kind, time, actor, subject)
        SELECT * FROM json_to_recordset(%s)
            AS new(raw bytea, kind text, time timestamptz, actor text, subject text)
        RETURNING id
    )
    INSERT INTO audit_pending (entries, hashes, seal)
    SELECT string_agg(id::text, ' ' ORDER BY id), %b, %s FROM appended HAVING count(*) > 0
"""


def append_entries(contents: Mapping[bytes, bytes], entries: list[JSON], hashes: bytes, seal: str) -> None:
    """Stores a transaction's content and entries, and queues the entries for the tree."""
    sql.rows(_APPEND, [*contents], [*contents.values()], sql.as_json(entries), hashes, seal)


def read_contents(digests: list[bytes]) -> list[tuple[bytes, bytes]]:
    return sql.rows("SELECT digest, raw FROM audit_content WHERE digest = ANY(%b)", digests)


def read_small_contents(digests: list[bytes], most_bytes: int) -> list[tuple[bytes, bytes]]:
    statement = "SELECT digest, raw FROM audit_content WHERE digest = ANY(%b) AND octet_length(raw) <= %s"
    return sql.rows(statement, digests, most_bytes)


def content_bytes(digests: list[bytes]) -> int:
    [(total,)] = sql.rows(
        "SELECT coalesce(sum(octet_length(raw)), 0) FROM audit_content WHERE digest = ANY(%b)", digests
    )
    return int(total)


def tree_size() -> int:
    [(count,)] = sql.rows("SELECT coalesce(max(index) + 1, 0) FROM audit_leaf")
    return int(count)


def has_pending() -> bool:
    return bool(sql.rows("SELECT 1 FROM audit_pending LIMIT 1"))


def take_pending(limit: int | None) -> list[tuple[int, str, bytes, str]]:
    """Deletes the oldest transactions from the queue, and returns the id, entry ids, hashes and seal of each."""
    return sorted(
        sql.rows(
            "DELETE FROM audit_pending WHERE id = ANY(ARRAY(SELECT id FROM audit_pending ORDER BY id LIMIT %s))"
            " RETURNING id, entries, hashes, seal",
            limit,
        )
    )


def insert_leaves(leaves: list[JSON]) -> None:
    sql.rows("INSERT INTO audit_leaf SELECT * FROM json_populate_recordset(NULL::audit_leaf, %s)", sql.as_json(leaves))


def subtree_hashes(indexes: Collection[int]) -> dict[int, bytes]:
    return dict(sql.rows("SELECT index, hashes FROM audit_leaf WHERE index = ANY(%s::bigint[])", list(indexes)))


def joined_leaf_hashes(start: int, end: int) -> bytes:
    [(hashes,)] = sql.rows(
        f"SELECT string_agg(substr(hashes, 1, {HASH_SIZE}), '' ORDER BY index) FROM audit_leaf"
        " WHERE index >= %s AND index < %s",
        start,
        end,
    )
    return bytes(hashes)


def has_entry_after(size: int, kind: str) -> bool:
    """Whether an entry of this kind was committed that a tree of this size does not hold."""
    return bool(
        sql.rows(
            "SELECT 1 FROM audit_entry WHERE kind = %s AND id = ANY(ARRAY("
            " SELECT entry_id FROM audit_leaf WHERE index >= %s"
            " UNION ALL SELECT unnest(string_to_array(entries, ' '))::bigint FROM audit_pending)) LIMIT 1",
            kind,
            size,
        )
    )


def entries_about(subject: str, size: int, max_refusals: int) -> dict[int, bytes]:
    """By index, in a tree of this size. Of each kind of refusal, only the newest."""
    found = sql.rows(
        "SELECT index, raw FROM ("
        " SELECT id, raw, kind, row_number() OVER (PARTITION BY kind ORDER BY id DESC) AS age"
        " FROM audit_entry WHERE subject = %s"
        ") e JOIN audit_leaf ON entry_id = e.id WHERE index < %s AND (age <= %s OR NOT starts_with(kind, 'refusal.'))",
        subject,
        size,
        max_refusals,
    )
    return dict(found)


def leaves_with_entries(start: int, end: int) -> list[tuple[Any, ...]]:
    """Index, hashes, and the entry's bytes, kind, actor and subject, which are None if a restore lost it."""
    return sql.rows(
        "SELECT index, hashes, e.raw, e.kind, e.actor, e.subject FROM audit_leaf"
        " LEFT JOIN LATERAL (SELECT * FROM audit_entry WHERE id = entry_id LIMIT 1) e ON true"
        " WHERE index >= %s AND index < %s ORDER BY index",
        start,
        end,
    )


def last_entries_about(subject: str, kinds: list[str], count: int) -> list[tuple[int, int | None, bytes]]:
    """The id, place in the tree and bytes of each, newest first."""
    statement = """
        SELECT id, (SELECT index FROM audit_leaf WHERE entry_id = e.id), raw FROM audit_entry e
        WHERE subject = %s AND kind = ANY(string_to_array(%s, ' ')) ORDER BY id DESC LIMIT %s
    """
    return sql.rows(statement, subject, " ".join(kinds), count)


def newest_entry_ids(
    count: int,
    *,
    kinds: Sequence[str] | None,
    actor: str,
    subject: str,
    start: datetime | None,
    end: datetime | None,
    first_id: int | None,
    last_id: int | None,
) -> list[int]:
    """Each kind is read from its own range of an index, so a rare one costs no more than a common one."""
    conditions = {
        "actor = %s": actor or None,
        "subject = %s": subject or None,
        # Written so that the planner finds the period by its ids, and does not count it twice or sort all of it.
        "time - %s >= '0'": start,
        "time - %s < '0'": end,
        "id >= %s": first_id,
        "id <= %s": last_id,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    where = " AND ".join(given) or "true"
    statement = f"SELECT id FROM audit_entry WHERE {where} ORDER BY id DESC LIMIT {count:d}"
    parameters: list[Any] = list(given.values())
    if kinds is not None:
        statement = (
            f"SELECT e.id FROM unnest(%s::text[]) k(name), LATERAL (SELECT id FROM audit_entry"
            f" WHERE kind = k.name AND {where} ORDER BY id DESC LIMIT {count:d}) e"
            f" ORDER BY 1 DESC LIMIT {count:d}"
        )
        parameters.insert(0, list(kinds))
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return [id for (id,) in cursor.fetchall()]


def use_one_snapshot() -> None:
    """Must be the first statement of its transaction."""
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")


def has_guard(table: str) -> bool:
    return bool(sql.rows("SELECT FROM pg_trigger WHERE tgrelid = %s::text::regclass AND tgname = 'refuse'", table))


def set_guard(table: str, *, enabled: bool) -> None:
    sql.rows(f"ALTER TABLE {table} {'ENABLE ALWAYS' if enabled else 'DISABLE'} TRIGGER refuse")
