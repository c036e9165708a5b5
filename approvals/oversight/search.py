"""Finds proposals, newest first, a page at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import connection, transaction

from approvals.actions import accounts
from approvals.oversight import search_terms
from approvals.oversight.models import Case
from approvals.proposals.models import Proposal
from audit import sql
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

Condition = tuple[str, Any]  # SQL, and its one parameter

_PREFIX = ":*"
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{8,64})")
_SHORTEST_PREFIX = 3
_RECENT = 1000  # entries for each proposal that is wanted
_SAMPLE = 200  # proposals
_FEW = 0.02  # of those
_HITS = 3  # of those, to take a search for common
_BRIEF = 0.05  # of the whole log
_OUT_OF_ORDER = 1000  # proposals: their places in the log follow their times only roughly
_BY_BITMAP = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL max_parallel_workers_per_gather = 0"
)


@dataclass(frozen=True)
class Query:
    text: str = ""
    payee: str = ""
    iban: str = ""
    least: Decimal | None = None
    most: Decimal | None = None
    currency: str = ""
    agent: str = ""
    model: str = ""
    person: str = ""
    action: str = ""
    status: str = ""
    final: bool | None = None
    flag: str = ""
    fingerprint: str = ""
    start: datetime | None = None
    end: datetime | None = None


def find(query: Query, count: int, *, before: int | None = None) -> list[tuple[int, Proposal]]:
    """Each with its position, which is what `before` takes."""
    clauses, cases = [*_clauses(query)], Case.objects.values_list("position", flat=True)
    newest = cases.order_by("position").last() or 0
    first, last = 0, newest if before is None else min(newest, before - 1)
    if query.start:
        first = min(cases.filter(submitted_at__gte=query.start).order_by("submitted_at")[:_OUT_OF_ORDER], default=2**62)
    if query.end:
        ended = cases.filter(submitted_at__lt=query.end).order_by("-submitted_at")[:_OUT_OF_ORDER]
        last = min(last, max(ended, default=-1))
    statuses = None if query.final is None else sorted(map(str, FINAL if query.final else set(Status) - FINAL))
    given = {
        "status = %s": query.status or None,
        "status = ANY(%s)": statuses,
        "amount >= %s": query.least,
        "amount <= %s": query.most,
        "submitted_at >= %s": query.start,
        "submitted_at < %s": query.end,
    }
    others = [(condition, value) for condition, value in given.items() if value is not None]
    # Terms that are each common may still never meet, which PostgreSQL cannot foresee: it would read every row.
    # So it reads only the newest in order, and takes the rest from the index of terms.
    middle = max(first, last - _RECENT * count) if clauses else first
    row_by_row = [*_matching(clauses, indexed=False), *others]
    found = _select(row_by_row, middle, last, "position", count)
    if len(found) < count and middle > first:
        broad = _too_broad(clauses, others, last, briefly=bool(query.start) and last - first < newest * _BRIEF)
        narrow = [clause for clause in clauses if clause not in broad]
        conditions = [*_matching(narrow, indexed=True), *_matching(broad, indexed=False), *others]
        floor = _likely_floor(row_by_row, first, middle - 1)
        with transaction.atomic():
            connection.cursor().execute(_BY_BITMAP)
            if floor < middle:
                found += _select(conditions, floor, middle - 1, "position", count - len(found))
            if len(found) < count:
                found += _select(conditions, first, floor - 1, "position + 0", count - len(found))
    proposals = {row.id: row for row in sql.select(Proposal, "WHERE id = ANY(%s)", [id for _, id in found])}
    intact(proposals.values())
    return [(position, proposals[id]) for position, id in found if id in proposals]


def _matching(clauses: list[str], *, indexed: bool) -> list[Condition]:
    condition = "terms @@ %s::tsquery" if indexed else "(terms @@ %s::tsquery) IS TRUE"
    return [(condition, " & ".join(clauses))] if clauses else []


def _too_broad(clauses: list[str], others: list[Condition], last: int, *, briefly: bool) -> list[str]:
    """Common clauses, to be tried on what the rest finds: the index knows no period, and reads all of a prefix."""
    suspects = [clause for clause in clauses if briefly or _PREFIX in clause]
    if not suspects:
        return []
    rest = [*_matching([clause for clause in clauses if clause not in suspects], indexed=False), *others]
    groups = [rest, *(_matching([clause], indexed=False) for clause in suspects)]
    counts = ", ".join(f"count(*) FILTER (WHERE {_where(group)})" for group in groups)
    sample = f"SELECT * FROM oversight_case WHERE position <= %s ORDER BY position DESC LIMIT {_SAMPLE}"
    values = [value for group in groups for _, value in group]
    [found] = _run(f"SELECT {counts} FROM ({sample}) newest", [*values, last])
    common = [clause for clause, count in zip(suspects, found[1:], strict=True) if count > _SAMPLE * _FEW]
    return common if briefly or min(found) <= _SAMPLE * _FEW else []


def _likely_floor(conditions: list[Condition], first: int, last: int) -> int:
    """What was common once need not be read back to its beginning. Past `last`, if a sample finds it rare."""
    statement = f"""
        SELECT position FROM generate_series(%s::bigint, %s, %s) place, LATERAL (
            SELECT * FROM oversight_case WHERE position >= place ORDER BY position LIMIT 1
        ) drawn WHERE position <= %s AND {_where(conditions)} OFFSET {_HITS - 1} LIMIT 1
    """
    step = (last - first) // _SAMPLE + 1
    found = _run(statement, [last, first, -step, last, *(value for _, value in conditions)])
    return int(found[0][0]) if found else last + 1


def _where(conditions: list[Condition]) -> str:
    return " AND ".join(condition for condition, _ in conditions) or "true"


def _select(conditions: list[Condition], first: int, last: int, order: str, count: int) -> list[tuple[int, str]]:
    conditions = [*conditions, (f"{order} >= %s", first), (f"{order} <= %s", last)]
    where = _where(conditions)
    statement = f"SELECT position, proposal FROM oversight_case WHERE {where} ORDER BY {order} DESC LIMIT {count:d}"
    return _run(statement, [value for _, value in conditions])


def _run(statement: str, parameters: list[Any]) -> list[Any]:
    """Never prepared: the best plan depends on how common these very values are."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall())


def _clauses(query: Query) -> Iterator[str]:
    if query.text:
        words, readings = _all_words(search_terms.WORD, query.text), []
        if accounts.could_be_account(query.text):
            readings.append(_term(search_terms.ACCOUNT + accounts.key_prefix(query.text), prefix=True))
        if digest := _DIGEST.fullmatch(query.text.lower()):
            readings.append(_term(search_terms.FINGERPRINT + digest[1], prefix=True))
        yield from [f"({' | '.join([' & '.join(words), *readings])})"] if readings else words
    for kind, text in ((search_terms.PAYEE, query.payee), (search_terms.MODEL, query.model)):
        if text:
            yield from _all_words(kind, text)
    if query.iban:
        yield _term(search_terms.ACCOUNT + (accounts.key_prefix(query.iban) or "-"), prefix=True)
    if query.fingerprint:
        yield _term(search_terms.FINGERPRINT + query.fingerprint.lower().removeprefix("sha256:"), prefix=True)
    exact = {
        search_terms.AGENT: query.agent,
        search_terms.PERSON: query.person,
        search_terms.ACTION: query.action,
        search_terms.CURRENCY: query.currency.upper(),
        search_terms.FLAG: query.flag,
    }
    yield from (_term(kind + value) for kind, value in exact.items() if value)


def _all_words(kind: str, text: str) -> list[str]:
    """The last word may be the beginning of one. Text without a word matches nothing."""
    *whole, last = search_terms.words(text) or [""]
    begun = len(last) >= _SHORTEST_PREFIX and not last.isdecimal()
    return [*(_term(kind + word) for word in whole), _term(kind + last, prefix=begun)]


def _term(term: str, *, prefix: bool = False) -> str:
    return "'{}'{}".format(term.replace("\\", "\\\\").replace("'", "''"), _PREFIX * prefix)
