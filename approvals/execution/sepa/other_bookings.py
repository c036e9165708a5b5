"""Stores the bookings of a statement that match no transfer, once each."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import batched, groupby

from approvals.actions import money
from approvals.core import text
from approvals.execution.models import BankReport, OtherBooking
from approvals.execution.sepa import camt
from approvals.execution.sepa.matching import Match
from approvals.execution.sepa.report_lines import Line, LineKind
from approvals.identity import time_zone
from audit import keys
from audit.proof.strict_json import MAX_NUMBER

_BATCH_SIZE = 2000
_MAX_LENGTH = 80


def store(report: BankReport, matches: list[Match]) -> None:
    uploaded_on = time_zone.day_of(report.uploaded_at, time_zone.current())
    for batch in batched(_bookings(report, matches, uploaded_on), _BATCH_SIZE, strict=False):
        OtherBooking.objects.bulk_create(batch, ignore_conflicts=True)


def _bookings(report: BankReport, matches: list[Match], default_day: date) -> Iterator[OtherBooking]:
    seen: Counter[tuple[int, str]] = Counter()  # two that look alike in one statement are two
    for line in _unmatched(matches):
        assert line.entry
        value, currency = line.booked or line.entry.amount
        try:
            amount = min(money.from_decimal(value, money.currency_code(currency)), MAX_NUMBER)
        except ValueError:  # it is in no currency, and the report's own page shows it
            continue
        booking = OtherBooking(
            report=report,
            account=text.one_line(line.account, _MAX_LENGTH),
            booked_on=line.entry.day or default_day,
            amount=amount if line.is_debit else -amount,
            currency=money.currency_code(currency),
            reference=text.one_line(line.entry.reference or line.reference, _MAX_LENGTH),
            end_to_end_id=text.one_line(line.end_to_end_id.lower(), _MAX_LENGTH),
        )
        looks = f"{booking.account} {line.entry.day} {booking.amount} {booking.currency} {booking.reference}"
        seen[line.part, looks] += 1
        booking.id = keys.stable_id("other booking", looks, str(seen[line.part, looks]))[:32]
        yield booking


def _unmatched(matches: list[Match]) -> Iterator[Line]:
    """An entry that is wholly about other business is one line, whether or not this report itemises it."""
    for entry, group in groupby(matches, lambda match: match.line.entry):
        if not entry or entry.kind == LineKind.PENDING:
            continue
        of_entry = list(group)
        lines = [match.line for match in of_entry if match.why_not]
        if len(lines) == len(of_entry):
            whole = camt.whole_line(entry, reference=lines[0].reference)
            whole.account, whole.part = lines[0].account, lines[0].part
            whole.end_to_end_id = lines[0].end_to_end_id if len(lines) == 1 else ""
            yield whole
        else:
            yield from (line for line in lines if line.booked)
