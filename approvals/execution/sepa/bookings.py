"""Stores each booking once, whatever report brings it and in whatever order."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product

from approvals.core import text
from approvals.execution.models import Booking
from approvals.execution.sepa.matching import Match
from approvals.execution.sepa.report_lines import DaySource, Entry, Line, LineKind
from audit import sql
from audit.proof.strict_json import MAX_NUMBER

Fit = Booking.Fit

_MAX_REFERENCE_LENGTH = 80
_MAX_DETAIL_LENGTH = 200


class BookingTable:
    """The bookings of one file and its transfers, while one report is added to them."""

    def __init__(self, stored: Collection[Booking]) -> None:
        self._all = list(stored)
        # By subject, and then by each reference that a booking has, and by which kinds of reference it has.
        self._index: defaultdict[tuple[str, str | tuple[bool, bool]], dict[str, Booking]] = defaultdict(dict)
        for booking in stored:
            self._add_to_index(booking)
        self._lines: defaultdict[str, list[Line]] = defaultdict(list)  # of this report, by the booking that they are
        self._new: list[Booking] = []
        self._changed: dict[str, Booking] = {}

    def all(self) -> list[Booking]:
        return self._all

    def add(self, match: Match, entry: Entry) -> tuple[Booking, bool]:
        """The booking that a line is, and whether the line is news."""
        read = _read(match, entry)
        candidates = [each for each in self._comparable(read) if self._may_be(each, read, match.line)]
        if not candidates:
            self._all.append(read)
            self._add_to_index(read)
            self._new.append(read)
            self._lines[read.id].append(match.line)
            return read, True
        known = max(candidates, key=lambda each: (share_a_reference(each, read), each.booked_on == read.booked_on))
        is_news = known.fit == Fit.INCONSISTENT != read.fit
        _merge(known, read)
        self._add_to_index(known)
        self._changed[known.id] = known
        self._lines[known.id].append(match.line)
        return known, is_news

    def save(self) -> None:
        for booking in [*self._new, *self._changed.values()]:
            booking.reseal()
        sql.insert(self._new)
        sql.update([*self._changed.values()])

    def _add_to_index(self, booking: Booking) -> None:
        for reference in filter(None, (booking.reference, booking.entry_reference)):
            self._index[booking.about, reference][booking.id] = booking
        self._index[booking.about, (bool(booking.reference), bool(booking.entry_reference))][booking.id] = booking

    def _comparable(self, read: Booking) -> Iterator[Booking]:
        """Those that share a reference with it, or have none of the kinds that it has. A file may have thousands."""
        for reference in filter(None, (read.reference, read.entry_reference)):
            yield from self._index[read.about, reference].values()
        for has_own, has_entrys in product((False, True), repeat=2):
            if not (has_own and read.reference) and not (has_entrys and read.entry_reference):
                yield from self._index[read.about, (has_own, has_entrys)].values()

    def _may_be(self, known: Booking, read: Booking, line: Line) -> bool:
        if not _is_same(known, read):
            return False
        # An entry lists a booking once. So does a statement, unless it repeats the bank's reference.
        in_statement = [other for other in self._lines[known.id] if other.part == line.part]
        if any(other.entry is line.entry for other in in_statement):
            return False
        return not in_statement or share_a_reference(known, read)


def share_a_reference(one: Booking, other: Booking) -> bool:
    return bool({one.reference, one.entry_reference} & {other.reference, other.entry_reference} - {""})


def may_be_of_one_day(one: Booking, other: Booking) -> bool:
    source = min(one.day_source, other.day_source)
    if not one.booked_on or not other.booked_on or source == DaySource.VALUE_DATE:
        return True
    return abs((one.booked_on - other.booked_on).days) <= (1 if source == DaySource.BOOKING_TIME else 0)


def _is_same(one: Booking, other: Booking) -> bool:
    """The bank's references decide. The day counts only where two reports give none that can be compared."""
    if (one.kind, one.is_debit) != (other.kind, other.is_debit) or not _amounts_agree(one, other):
        return False
    if one.reference and other.reference:
        return one.reference == other.reference
    if share_a_reference(one, other):
        return True
    return not (one.entry_reference and other.entry_reference) and may_be_of_one_day(one, other)


def _amounts_agree(one: Booking, other: Booking) -> bool:
    """One report may give a transfer's amount with its charges, and another without."""
    fits = {one.fit, other.fit}
    return one.amount == other.amount or fits == {Fit.EXACT} or Fit.INCONSISTENT in fits


def _read(match: Match, entry: Entry) -> Booking:
    line = match.line
    value, currency = line.booked or (0, "")
    cents = min(int(value * 100), MAX_NUMBER) if currency == "EUR" else 0
    if match.fit == Fit.EXACT:  # charges are no part of the payment, but a return can come back less a fee
        cents = min(cents, match.cents) if cents and line.kind == LineKind.CREDITED else match.cents
    return Booking(
        id=secrets.token_hex(16),
        file=match.file,
        about=match.about,
        kind=line.kind,
        is_debit=line.is_debit,
        amount=cents,
        fit=match.fit,
        reference=text.one_line(line.reference, _MAX_REFERENCE_LENGTH),
        entry_reference=text.one_line(entry.reference, _MAX_REFERENCE_LENGTH),
        booked_on=entry.day,
        day_source=int(entry.day_source),
        in_batch=entry.is_batch,
        detail=text.one_line(line.detail, _MAX_DETAIL_LENGTH),
    )


def _merge(known: Booking, read: Booking) -> None:
    """Keeps the best of each, and gives the same result whichever of the two came first."""
    if known.fit == read.fit:
        known.amount = min(known.amount, read.amount)
    elif known.fit == Fit.INCONSISTENT or read.fit == Fit.EXACT:
        known.fit, known.amount = read.fit, read.amount
    if read.day_source > known.day_source:
        known.booked_on, known.day_source = read.booked_on, read.day_source
    elif read.day_source == known.day_source and known.booked_on and read.booked_on:
        known.booked_on = min(known.booked_on, read.booked_on)
    known.reference = known.reference or read.reference
    known.entry_reference = known.entry_reference or read.entry_reference
    known.in_batch |= read.in_batch
    known.detail = max(known.detail, read.detail, key=lambda detail: (len(detail), detail))
