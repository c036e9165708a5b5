"""Finds the newest search entries that match.

Terms that are each common may still never occur together. PostgreSQL cannot foresee that, and would read every row.
So `find` reads only the newest rows in order, and takes the rest from the index of terms.
"""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from django.db import connection, transaction

Condition = tuple[str, Any]  # SQL, and its one parameter

DAYS = ("decided_on", "paid_on", "returned_on")

_PREFIX = ":*"
_FILTERS = {
    "status": "status = %s",
    "statuses": "status = ANY(%s)",
    "least": "amount >= %s",
    "most": "amount <= %s",
    "start": "submitted_at >= %s",
    "end": "submitted_at < %s",
    "has_amount": "(amount IS NOT NULL) = %s",
    "ids": "proposal = ANY(%s)",
    **{f"{day}_from": f"{day} >= %s" for day in DAYS},
    **{f"{day}_until": f"{day} <= %s" for day in DAYS},
}
_SCANNED_PER_RESULT = 1000  # log positions that are read in order, for each result that is asked for
_MAX_SCANNED = 200_000
_SAMPLE_SIZE = 200
_COMMON_SHARE = 0.02  # a clause is common if it matches more of a sample than this
_COMMON_HITS = 3  # a whole search is common if it has so many hits in a sample
_USE_TERM_INDEX = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL max_parallel_workers_per_gather = 0"
)


def term(value: str, *, prefix: bool = False) -> str:
    """A tsquery that matches this term or, with `prefix`, any that begins with it."""
    quoted = "'{}'".format(value.replace("\\", "\\\\").replace("'", "''"))
    return quoted + _PREFIX if prefix else quoted


def find(
    clauses: list[str], filters: Mapping[str, Any], first: int, last: int, count: int, *, short_period: bool
) -> list[tuple[int, str]]:
    """The position and proposal id of each, between two positions. `clauses` are tsqueries that must all match."""
    others = _conditions(filters)
    row_by_row = [*_matching(clauses, indexed=False), *others]
    is_scattered = clauses or any(name.startswith(DAYS) for name in filters)
    middle = max(first, last - min(_SCANNED_PER_RESULT * count, _MAX_SCANNED)) if is_scattered else first
    found = _select(row_by_row, middle, last, count)
    if len(found) >= count or middle <= first:
        return found

    common = _common_clauses(clauses, others, last, short_period=short_period)
    rare = [clause for clause in clauses if clause not in common]
    conditions = [*_matching(rare, indexed=True), *_matching(common, indexed=False), *others]
    floor = _likely_floor(row_by_row, first, middle - 1)
    with transaction.atomic():
        connection.cursor().execute(_USE_TERM_INDEX)
        if floor < middle:
            found += _select(conditions, floor, middle - 1, count - len(found))
        if len(found) < count:  # adding 0 keeps PostgreSQL off the index of positions
            found += _select(conditions, first, floor - 1, count - len(found), position="position + 0")
    return found


def positions_on(day: str, first: date | None, last: date | None) -> tuple[int, int]:
    """The lowest and highest position of those whose `day` is in a period, from two looks at its index for each day."""
    statement = f"""
        WITH RECURSIVE days(day) AS (
            SELECT min({day}) FROM oversight_case WHERE {day} >= %s
            UNION ALL SELECT (SELECT min({day}) FROM oversight_case WHERE {day} > day) FROM days WHERE day < %s
        )
        SELECT
            min((SELECT position FROM oversight_case WHERE {day} >= day ORDER BY {day}, position LIMIT 1)),
            max((SELECT position FROM oversight_case WHERE {day} <= day ORDER BY {day} DESC, position DESC LIMIT 1))
        FROM days WHERE day <= %s
    """
    [(lowest, highest)] = _run(statement, [first or date.min, last or date.max, last or date.max])
    return (0, -1) if lowest is None else (lowest, highest)


def totals(clauses: list[str], filters: Mapping[str, Any]) -> list[tuple[str, int, Decimal | None, Decimal, Decimal]]:
    """For each currency: the count, and the sums of what was proposed, debited and returned."""
    conditions = [*_matching(clauses, indexed=True), *_conditions(filters)]
    statement = f"""
        SELECT currency, count(*), sum(amount), sum(debited), sum(returned) FROM oversight_case
        WHERE {_where(conditions)} GROUP BY currency ORDER BY currency
    """
    return _run(statement, [value for _, value in conditions])


def _conditions(filters: Mapping[str, Any]) -> list[Condition]:
    return [(_FILTERS[name], value) for name, value in filters.items() if value is not None]


def _matching(clauses: list[str], *, indexed: bool) -> list[Condition]:
    condition = "terms @@ %s::tsquery" if indexed else "(terms @@ %s::tsquery) IS TRUE"
    return [(condition, " & ".join(clauses))] if clauses else []


def _common_clauses(clauses: list[str], others: list[Condition], last: int, *, short_period: bool) -> list[str]:
    """Those that are cheaper to test row by row, as the index knows no period and reads every term with a prefix."""
    candidates = [clause for clause in clauses if short_period or _PREFIX in clause]
    if not candidates:
        return []
    rest = [*_matching([clause for clause in clauses if clause not in candidates], indexed=False), *others]
    groups = [rest, *(_matching([clause], indexed=False) for clause in candidates)]
    counts = ", ".join(f"count(*) FILTER (WHERE {_where(group)})" for group in groups)
    sample = f"SELECT * FROM oversight_case WHERE position <= %s ORDER BY position DESC LIMIT {_SAMPLE_SIZE}"
    values = [value for group in groups for _, value in group]
    [hits] = _run(f"SELECT {counts} FROM ({sample}) newest", [*values, last])
    threshold = _SAMPLE_SIZE * _COMMON_SHARE
    if not short_period and min(hits) > threshold:
        return []  # nothing else would narrow the search
    return [clause for clause, count in zip(candidates, hits[1:], strict=True) if count > threshold]


def _likely_floor(conditions: list[Condition], first: int, last: int) -> int:
    """A position above which a sample finds several hits, so a page probably fills. Past `last` if they are rare."""
    statement = f"""
        SELECT position FROM generate_series(%s::bigint, %s, %s) place, LATERAL (
            SELECT * FROM oversight_case WHERE position >= place ORDER BY position LIMIT 1
        ) drawn WHERE position <= %s AND {_where(conditions)} OFFSET {_COMMON_HITS - 1} LIMIT 1
    """
    step = (last - first) // _SAMPLE_SIZE + 1
    found = _run(statement, [last, first, -step, last, *(value for _, value in conditions)])
    return int(found[0][0]) if found else last + 1


def _select(
    conditions: list[Condition], first: int, last: int, count: int, *, position: str = "position"
) -> list[tuple[int, str]]:
    conditions = [*conditions, (f"{position} >= %s", first), (f"{position} <= %s", last)]
    where = _where(conditions)
    statement = f"SELECT position, proposal FROM oversight_case WHERE {where} ORDER BY {position} DESC LIMIT {count:d}"
    return _run(statement, [value for _, value in conditions])


def _where(conditions: list[Condition]) -> str:
    return " AND ".join(condition for condition, _ in conditions) or "true"


def _run(statement: str, parameters: list[Any]) -> list[Any]:
    """Never prepared: the best plan depends on how common these very values are."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall())
