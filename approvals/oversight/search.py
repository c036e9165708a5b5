"""Finds proposals, newest first, a page at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from approvals.actions import accounts, money
from approvals.oversight import daily_counts, search_terms
from approvals.oversight.models import SearchEntry
from approvals.oversight.queries import search as queries
from approvals.proposals.models import Proposal
from approvals.proposals.queries import proposals_by_id
from audit.proof.statuses import FINAL, Status
from audit.seals import intact

_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{8,64})")
_MIN_PREFIX_LENGTH = 3
_SHORT_PERIOD_SHARE = 0.05  # of the whole log
_OUT_OF_ORDER = 1000  # proposals: their positions in the log follow their times only roughly


class Day(StrEnum):
    """What a period can go by, other than the time of proposal."""

    DECIDED = "decided"
    PAID = "paid"
    RETURNED = "returned"


class Days(NamedTuple):
    by: Day
    first: date | None
    last: date | None


class Total(NamedTuple):
    """In minor units. Proposals that move no money have no currency."""

    currency: str
    proposals: int
    amount: int
    debited: int
    returned: int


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
    without_actions: Sequence[str] = ()
    status: str = ""
    final: bool | None = None
    flag: str = ""
    fingerprint: str = ""
    start: datetime | None = None
    end: datetime | None = None
    days: Days | None = None
    from_account: str = ""
    counted: str = ""  # by a figure: see `daily_counts.label`
    payments_only: bool = False  # of agents, so no drills


def find(query: Query, count: int, *, before: int | None = None) -> list[tuple[int, Proposal]]:
    """Each with its position, which is what `before` takes."""
    positions = SearchEntry.objects.values_list("position", flat=True)
    newest = positions.order_by("position").last() or 0
    first, last = 0, newest if before is None else min(newest, before - 1)
    if query.start:
        earliest = positions.filter(submitted_at__gte=query.start).order_by("submitted_at")[:_OUT_OF_ORDER]
        first = min(earliest, default=newest + 1)
    if query.end:
        latest = positions.filter(submitted_at__lt=query.end).order_by("-submitted_at")[:_OUT_OF_ORDER]
        last = min(last, max(latest, default=-1))
    if query.days:
        lowest, highest = queries.positions_on(f"{query.days.by}_on", query.days.first, query.days.last)
        first, last = max(first, lowest), min(last, highest)
    short_period = bool(query.start or query.days) and last - first < newest * _SHORT_PERIOD_SHARE
    found = queries.find([*_clauses(query)], _filters(query), first, last, count, short_period=short_period)
    proposals = {proposal.id: proposal for proposal in proposals_by_id([id for _, id in found])}
    intact(proposals.values())  # raises an alarm for any that was tampered with, which is still shown
    return [(position, proposals[id]) for position, id in found if id in proposals]


def batches(query: Query, size: int) -> Iterator[list[Proposal]]:
    """All that match."""
    before = None
    while found := find(query, size, before=before):
        before = found[-1][0]
        yield [proposal for _, proposal in found]


def totals(query: Query) -> list[Total]:
    """It reads every match, so it takes longer the more there are."""
    return _as_totals(queries.totals([*_clauses(query)], _filters(query)))


def totals_of(proposals: list[Proposal]) -> list[Total]:
    return _as_totals(queries.totals([], {"ids": [each.id for each in proposals]}))


def _as_totals(rows: list[tuple[str, int, Decimal | None, Decimal, Decimal]]) -> list[Total]:
    return [
        Total(currency, count, money.from_decimal(amount, currency) if amount else 0, int(debited), int(returned))
        for currency, count, amount, debited, returned in rows
    ]


def _filters(query: Query) -> dict[str, Any]:
    filters: dict[str, Any] = {"least": query.least, "most": query.most, "start": query.start, "end": query.end}
    if query.status:
        filters["status"] = query.status
    if query.final is not None:
        filters["statuses"] = sorted(map(str, FINAL if query.final else set(Status) - FINAL))
    if query.payments_only:
        filters["has_amount"] = True
    if days := query.days:
        filters |= {f"{days.by}_on_from": days.first or date.min, f"{days.by}_on_until": days.last}
    return filters


def _clauses(query: Query) -> Iterator[str]:
    if query.text:
        words, alternatives = _all_words(search_terms.WORD, query.text), []
        if accounts.could_be_account(query.text):
            alternatives.append(queries.term(search_terms.ACCOUNT + accounts.key_prefix(query.text), prefix=True))
        if digest := _DIGEST.fullmatch(query.text.lower()):
            alternatives.append(queries.term(search_terms.FINGERPRINT + digest[1], prefix=True))
        if alternatives:
            yield f"({' | '.join([' & '.join(words), *alternatives])})"
        else:
            yield from words
    for kind, text in ((search_terms.PAYEE, query.payee), (search_terms.MODEL, query.model)):
        if text:
            yield from _all_words(kind, text)
    if query.iban:
        yield queries.term(search_terms.ACCOUNT + (accounts.key_prefix(query.iban) or "-"), prefix=True)
    if query.fingerprint:
        yield queries.term(search_terms.FINGERPRINT + query.fingerprint.lower().removeprefix("sha256:"), prefix=True)
    exact = {
        search_terms.AGENT: query.agent,
        search_terms.PERSON: query.person,
        search_terms.ACTION: query.action,
        search_terms.CURRENCY: query.currency.upper(),
        search_terms.FLAG: query.flag,
        search_terms.FROM_ACCOUNT: query.from_account and (accounts.key_prefix(query.from_account) or "-"),
        search_terms.COUNTED: query.counted,
    }
    if query.payments_only:
        yield queries.term(search_terms.COUNTED + daily_counts.PROPOSED)
    yield from (queries.term(kind + value) for kind, value in exact.items() if value)
    yield from (f"!{queries.term(search_terms.ACTION + action)}" for action in query.without_actions)


def _all_words(kind: str, text: str) -> list[str]:
    """The last word may be the beginning of one. Text without a word matches nothing."""
    *whole, last = search_terms.words(text) or [""]
    is_prefix = len(last) >= _MIN_PREFIX_LENGTH and not last.isdecimal()
    return [*(queries.term(kind + word) for word in whole), queries.term(kind + last, prefix=is_prefix)]
