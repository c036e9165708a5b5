"""Finds proposals, newest first, a page at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import connection, transaction

from approvals.oversight import terms
from approvals.oversight.models import Case
from approvals.proposals.models import Proposal
from audit import sql
from audit.seals import intact

_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{8,64})")
_SHORTEST_PREFIX = 3
_RECENT = 1000  # entries for each proposal that is wanted
_OUT_OF_ORDER = 1000  # proposals: their places in the log follow their times only roughly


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
    flag: str = ""
    fingerprint: str = ""
    start: datetime | None = None
    end: datetime | None = None


def find(query: Query, count: int, *, before: int | None = None) -> list[tuple[int, Proposal]]:
    """Each with its position, which is what `before` takes."""
    words, cases = " & ".join(_clauses(query)), Case.objects.values_list("position", flat=True)
    first, last = 0, min(cases.order_by("position").last() or 0, 2**62 if before is None else before - 1)
    if query.start:
        first = min(cases.filter(submitted_at__gte=query.start).order_by("submitted_at")[:_OUT_OF_ORDER], default=2**62)
    if query.end:
        ended = cases.filter(submitted_at__lt=query.end).order_by("-submitted_at")[:_OUT_OF_ORDER]
        last = min(last, max(ended, default=-1))
    conditions: dict[str, Any] = {
        "terms @@ %s::tsquery": words or None,
        "status = %s": query.status or None,
        "amount >= %s": query.least,
        "amount <= %s": query.most,
        "submitted_at >= %s": query.start,
        "submitted_at < %s": query.end,
    }
    # Terms that are each common may still never meet, which PostgreSQL cannot foresee: it would read every row.
    # So it reads only the newest in order, and takes the rest from the index of terms.
    middle = max(first, last - _RECENT * count) if words else first
    found = _select(conditions, middle, last, "position", count)
    if len(found) < count and middle > first:
        with transaction.atomic():
            connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
            found += _select(conditions, first, middle - 1, "position + 0", count - len(found))
    proposals = {row.id: row for row in sql.select(Proposal, "WHERE id = ANY(%s)", [id for _, id in found])}
    intact(proposals.values())
    return [(position, proposals[id]) for position, id in found if id in proposals]


def _select(conditions: dict[str, Any], first: int, last: int, order: str, count: int) -> list[tuple[int, str]]:
    """Never prepared: the best plan depends on how common these very values are."""
    given = {condition: value for condition, value in conditions.items() if value is not None}
    given |= {f"{order} >= %s": first, f"{order} <= %s": last}
    with connection.cursor() as cursor:
        where = " AND ".join(given)
        statement = f"SELECT position, proposal FROM oversight_case WHERE {where} ORDER BY {order} DESC LIMIT {count:d}"
        cursor.execute(statement, list(given.values()))
        return list(cursor.fetchall())


def _clauses(query: Query) -> Iterator[str]:
    if query.text:
        readings = [_all_words(terms.WORD, query.text)]
        if _IBAN.fullmatch(iban := _compact(query.text)):
            readings.append(_term(terms.IBAN + iban))
        if digest := _DIGEST.fullmatch(query.text.lower()):
            readings.append(_term(terms.FINGERPRINT + digest[1], prefix=True))
        yield f"({' | '.join(readings)})"
    for kind, text in ((terms.PAYEE, query.payee), (terms.MODEL, query.model)):
        if text:
            yield _all_words(kind, text)
    if query.iban:
        yield _term(terms.IBAN + _compact(query.iban), prefix=True)
    if query.fingerprint:
        yield _term(terms.FINGERPRINT + query.fingerprint.lower().removeprefix("sha256:"), prefix=True)
    exact = {
        terms.AGENT: query.agent,
        terms.PERSON: query.person,
        terms.ACTION: query.action,
        terms.CURRENCY: query.currency.upper(),
        terms.FLAG: query.flag,
    }
    yield from (_term(kind + value) for kind, value in exact.items() if value)


def _all_words(kind: str, text: str) -> str:
    """The last word may be the beginning of one. Text without a word matches nothing."""
    *whole, last = terms.words(text) or [""]
    begun = len(last) >= _SHORTEST_PREFIX and not last.isdecimal()
    return f"({' & '.join([*(_term(kind + word) for word in whole), _term(kind + last, prefix=begun)])})"


def _term(term: str, *, prefix: bool = False) -> str:
    return "'{}'{}".format(term.replace("\\", "\\\\").replace("'", "''"), ":*" if prefix else "")


def _compact(iban: str) -> str:
    return "".join(filter(str.isalnum, iban)).upper() or "-"
