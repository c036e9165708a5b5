"""Reads the log, and writes the search index and the daily counts."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from audit import sql
from audit.proof.canonical import JSON


def indexed_size() -> int:
    [(size,)] = sql.rows("SELECT coalesce(max(size), 0) FROM oversight_progress")
    return int(size)


def size_with_attachments() -> int:
    """How far attachments are linked to their proposals. That outlasts a rebuild of the rest."""
    [(size,)] = sql.rows("SELECT coalesce(max(greatest(size, furthest)), 0) FROM oversight_progress")
    return int(size)


def try_lock(name: str) -> bool:
    """Takes the lock that `sql.lock` takes for this name, but does not wait for it."""
    return sql.rows("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", name) == [(True,)]


def entries_between(start: int, end: int) -> list[tuple[int, bytes, datetime]]:
    """The position, bytes and time of each log entry."""
    return sql.rows(
        "SELECT index, e.raw, e.time FROM audit_leaf, LATERAL (SELECT * FROM audit_entry WHERE id = entry_id"
        " LIMIT 1) e WHERE index >= %s AND index < %s ORDER BY index",
        start,
        end,
    )


def entries_from(start: int, kinds: Iterable[str]) -> list[bytes]:
    """The entries of these kinds from this position on, with those that have no position yet."""
    found = sql.rows(
        "SELECT raw FROM audit_entry WHERE kind = ANY(%s) AND id = ANY(ARRAY("
        " SELECT entry_id FROM audit_leaf WHERE index >= %s"
        " UNION ALL SELECT unnest(string_to_array(entries, ' '))::bigint FROM audit_pending))",
        list(kinds),
        start,
    )
    return [raw for (raw,) in found]


def proposals_as_indexed(ids: Iterable[str]) -> list[tuple[Any, ...]]:
    """The id of each, its terms so far, and then the other fields of an `index_batch.IndexedProposal`."""
    return sql.rows(
        "SELECT id, tsvector_to_array(terms), proposer, action, account, p.amount, p.currency, reference,"
        " summary, profile, sent_at, coalesce(c.status, p.status), p.submitted_at, asked_at, position, decided_on,"
        " coalesce(debited, 0), coalesce(returned, 0), paid_on, returned_on FROM unnest(%s::text[]) s(subject),"
        " LATERAL (SELECT * FROM proposals_proposal WHERE id = subject LIMIT 1) p"
        " LEFT JOIN LATERAL (SELECT * FROM oversight_case WHERE proposal = subject LIMIT 1) c ON true",
        list(ids),
    )


def save_search_entries(entries: list[JSON]) -> None:
    changing = "status, amount, currency, asked_at, decided_on, debited, returned, paid_on, returned_on"
    statement = f"""
        INSERT INTO oversight_case (position, proposal, submitted_at, {changing}, terms)
        SELECT position, proposal, submitted_at, {changing}, array_to_tsvector(terms)
        FROM json_to_recordset(%s) AS new(
            position bigint, proposal text, submitted_at timestamptz, status text, amount numeric, currency text,
            asked_at timestamptz, decided_on date, debited bigint, returned bigint, paid_on date, returned_on date,
            terms text[]
        )
        ON CONFLICT (proposal) DO UPDATE
        SET ({changing}, terms) = (excluded.{changing.replace(", ", ", excluded.")}, excluded.terms)
    """
    sql.rows(statement, sql.as_json(entries))


def erase_terms(ids: Iterable[str], *, keeping: str) -> None:
    """`keeping` is a regular expression."""
    sql.rows(
        "UPDATE oversight_case SET terms = array_to_tsvector(ARRAY("
        " SELECT term FROM unnest(tsvector_to_array(terms)) term WHERE term ~ %s)) WHERE proposal = ANY(%s)",
        keeping,
        list(ids),
    )


def add_daily_counts(counts: list[JSON]) -> None:
    sql.rows(
        "INSERT INTO oversight_tally AS t SELECT * FROM json_populate_recordset(NULL::oversight_tally, %s)"
        " ON CONFLICT (day, name, key) DO UPDATE SET count = t.count + excluded.count",
        sql.as_json(counts),
    )
