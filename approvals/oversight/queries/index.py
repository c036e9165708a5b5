"""Reads the log, and writes the search index and the daily counts."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from audit import sql
from audit.proof.canonical import JSON

MAX_TERMS = 4000  # of one proposal, however often it is revised: PostgreSQL keeps at most 1 MB of them


def indexed_size() -> int:
    [(size,)] = sql.rows("SELECT coalesce(max(size), 0) FROM oversight_progress")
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
    """The id of each, and then the fields of an `index_batch.IndexedProposal`."""
    return sql.rows(
        "SELECT id, proposer, executor, p.amount, currency, reference, summary, coalesce(c.status, p.status),"
        " p.submitted_at, asked_at, position FROM unnest(%s::text[]) s(subject),"
        " LATERAL (SELECT * FROM proposals_proposal WHERE id = subject LIMIT 1) p"
        " LEFT JOIN LATERAL (SELECT * FROM oversight_case WHERE proposal = subject LIMIT 1) c ON true",
        list(ids),
    )


def save_search_entries(entries: list[JSON]) -> None:
    """Adds the terms to those that a proposal has. Once it is full, it still takes a single term, such as a signer."""
    statement = f"""
        INSERT INTO oversight_case AS t (position, proposal, status, amount, submitted_at, asked_at, terms)
        SELECT position, proposal, status, amount, submitted_at, asked_at, array_to_tsvector(terms)
        FROM json_to_recordset(%s) AS new(
            position bigint, proposal text, status text, amount numeric,
            submitted_at timestamptz, asked_at timestamptz, terms text[]
        )
        ON CONFLICT (proposal) DO UPDATE SET status = excluded.status, amount = excluded.amount,
            asked_at = excluded.asked_at,
            terms = CASE WHEN length(t.terms) < {MAX_TERMS} OR length(excluded.terms) < 2
                THEN t.terms || excluded.terms ELSE t.terms END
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
