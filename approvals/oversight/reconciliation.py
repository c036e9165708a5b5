"""Holds the payments of a period against the bank's bookings of that period.

Amounts are what left the account, in minor units, so money that came back is negative.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import StrEnum
from itertools import batched

from django.db.models import Q, QuerySet

from approvals.actions import accounts
from approvals.execution import paid, queries
from approvals.execution.jobs import Job
from approvals.execution.models import BankStatus, Booking, Dispatch, OtherBooking, SepaFile
from approvals.execution.paid import Paid
from approvals.execution.sepa import evidence, reconciliation
from approvals.execution.sepa.allocation import Allocation
from approvals.identity import time_zone
from approvals.oversight import indexing
from approvals.oversight.models import SearchEntry
from approvals.proposals.models import Proposal
from approvals.proposals.queries import proposals_by_id
from audit.proof.statuses import Status
from audit.seals import intact

MAX_DAYS = 366

_BATCH_SIZE = 500


class Side(StrEnum):
    BOTH = "both"
    BANK = "bank"
    CONSOLE = "console"
    IN_TRANSIT = "in_transit"  # sent, and neither side shows it as paid


@dataclass(frozen=True)
class Item:
    """A payment, or a booking of none."""

    side: Side
    day: date | None
    currency: str
    account: str
    console: int = 0
    bank: int = 0
    why: str = ""
    reference: str = ""  # the bank's
    proposal: Proposal | None = None
    report: str = ""
    file: str = ""


@dataclass
class Balance:
    console: int = 0
    bank: int = 0
    agreeing: int = 0  # payments

    @property
    def difference(self) -> int:
        return self.bank - self.console


@dataclass
class Summary:
    balances: dict[str, Balance] = field(default_factory=dict)  # by currency
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(Side, 0))
    listed: dict[str, list[Item]] = field(default_factory=lambda: {side: [] for side in Side})


def summarise(items: Iterable[Item], most_listed: int) -> Summary:
    summary = Summary()
    for item in items:
        balance = summary.balances.setdefault(item.currency, Balance())
        balance.console += item.console
        balance.bank += item.bank
        balance.agreeing += item.side == Side.BOTH
        summary.counts[item.side] += 1
        if item.side != Side.BOTH and summary.counts[item.side] <= most_listed:
            summary.listed[item.side].append(item)
    return summary


class Period:
    """It reads one SEPA file, or one batch of other payments, at a time."""

    def __init__(self, first: date, last: date, account: str = "") -> None:
        self._days, self._account, self._zone = (first, last), account, time_zone.current()
        self._end = time_zone.start_of(last + timedelta(days=1), self._zone)

    def items(self) -> Iterator[Item]:
        indexing.wait_until_complete()
        for items in (self._of_sepa_files(), self._of_other_payments(), self._of_other_bookings()):
            yield from (item for item in items if self._account in ("", accounts.key_prefix(item.account)))

    def _has(self, day: date | None) -> bool:
        return day is not None and self._days[0] <= day <= self._days[1]

    def _dispatches(self) -> QuerySet[Dispatch]:
        """Of the payments that were made in the period, or were sent by its end and are still open."""
        made = SearchEntry.objects.filter(Q(paid_on__range=self._days) | Q(returned_on__range=self._days))
        unsettled = SearchEntry.objects.filter(status__in=[Status.EXECUTING, Status.INDETERMINATE], amount__gt=0)
        ids = (made | unsettled).values("proposal")
        return Dispatch.objects.filter(proposal__in=ids)

    def _of_sepa_files(self) -> Iterator[Item]:
        ids = set(self._dispatches().values_list("file", flat=True).distinct())
        ids |= set(Booking.objects.filter(booked_on__range=self._days).values_list("file", flat=True).distinct())
        originals = {file.original_id for file in SepaFile.objects.filter(id__in=ids)}
        for file in SepaFile.objects.filter(id__in=originals).order_by("made_at"):
            yield from self._of_file(file)

    def _of_file(self, file: SepaFile) -> Iterator[Item]:
        proposals = {each.id: each for each in proposals_by_id(reconciliation.transfer_ids([file.id]))}
        jobs = [Job(proposals[each.proposal_id], each) for each in queries.dispatches_of(proposals)]
        bookings, statuses = Booking.objects.filter(file=file.id), BankStatus.objects.filter(file=file.id)
        files = {each.id: each for each in file.versions()}
        allocation = Allocation(files, jobs, intact(bookings), intact(statuses))
        for id, amounts in paid.amounts_paid(proposals.values()).items():
            booked = [
                (each.booked_on or amounts.paid_on, _signed(each), evidence.reference_of(each))
                for each in allocation.bookings[id]
            ]
            yield from self._of_payment(proposals[id], amounts, booked)
        account = jobs[0].proposal.account if jobs else ""
        for booking in (each for id in files for each in allocation.bookings[id]):
            if booking.id not in allocation.covered and self._has(booking.booked_on):
                why, reference = "It names a SEPA file, but is not its sum.", evidence.reference_of(booking)
                yield Item(
                    Side.BANK,
                    booking.booked_on,
                    "EUR",
                    account,
                    0,
                    _signed(booking),
                    why,
                    reference,
                    file=booking.about,
                )

    def _of_other_payments(self) -> Iterator[Item]:
        """Those of other executors match a booking that quotes their id."""
        ids = self._dispatches().filter(file="").values_list("pk", flat=True).order_by("began_at")
        for batch in batched(ids.iterator(_BATCH_SIZE), _BATCH_SIZE, strict=False):
            proposals = {each.id: each for each in proposals_by_id(list(batch))}
            booked: dict[str, list[tuple[date | None, int, str]]] = {id: [] for id in batch}
            for each in OtherBooking.objects.filter(end_to_end_id__in=batch):
                if _is_of(each, proposals[each.end_to_end_id].currency, proposals[each.end_to_end_id].account):
                    booked[each.end_to_end_id].append((each.booked_on, each.amount, each.reference))
            for id, amounts in paid.amounts_paid(proposals.values()).items():
                yield from self._of_payment(proposals[id], amounts, booked[id])

    def _of_other_bookings(self) -> Iterator[Item]:
        bookings = OtherBooking.objects.filter(booked_on__range=self._days).order_by("booked_on", "id")
        for batch in batched(bookings.iterator(_BATCH_SIZE), _BATCH_SIZE, strict=False):
            quoted = self._dispatches().filter(file="", pk__in=[each.end_to_end_id for each in batch])
            ours = {id: rest for id, *rest in quoted.values_list("pk", "proposal__currency", "proposal__account")}
            for each in batch:
                if each.end_to_end_id not in ours or not _is_of(each, *ours[each.end_to_end_id]):
                    why = "It matches no payment of this period."
                    where = (each.booked_on, each.currency, each.account)
                    yield Item(Side.BANK, *where, 0, each.amount, why, each.reference, report=each.report_id)

    def _of_payment(
        self, proposal: Proposal, amounts: Paid, booked: list[tuple[date | None, int, str]]
    ) -> Iterator[Item]:
        """The console's side is the amount that was approved, once, and the returns that it knows of."""
        here = [each for each in booked if self._has(each[0])]
        is_made = self._has(amounts.paid_on) and (proposal.status == Status.SUCCEEDED or amounts.returned > 0)
        console = (proposal.amount or 0) if is_made else 0
        console -= amounts.returned if self._has(amounts.returned_on) else 0
        bank = sum(amount for _, amount, _ in here)
        day, why = here[0][0] if here else amounts.paid_on, ""
        if here and bank == console:
            side = Side.BOTH
        elif here:
            side, why = Side.BANK, _why_the_bank_differs(proposal, [amount for _, amount, _ in here])
        elif console:
            side, why = Side.CONSOLE, "The bank booked it in another period." if booked else "No statement shows it."
        elif not proposal.is_final and not booked and proposal.sent_at and proposal.sent_at < self._end:
            side, day = Side.IN_TRANSIT, time_zone.day_of(proposal.sent_at, self._zone)
            if proposal.status == Status.INDETERMINATE:
                why = "Its outcome is unknown, so the bank may have paid it."
        else:
            return
        references = ", ".join(dict.fromkeys(reference for _, _, reference in here if reference))
        yield Item(side, day, proposal.currency, proposal.account, console, bank, why, references, proposal)


def _is_of(booking: OtherBooking, currency: str, account: str) -> bool:
    return booking.currency == currency and booking.account in ("", account)


def _signed(booking: Booking) -> int:
    return booking.amount if booking.is_debit else -booking.amount


def _why_the_bank_differs(proposal: Proposal, amounts: list[int]) -> str:
    if proposal.status != Status.SUCCEEDED:
        return "The bank booked it, but it is not recorded as paid."
    if amounts.count(proposal.amount or 0) > 1:
        return "The bank debited it more than once."
    return "The bank booked another amount, or reversed or repeated a booking."
