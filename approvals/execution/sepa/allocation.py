"""Shares out what the bank says of a whole file among the transfers in it. It reads and writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy

from approvals.execution.jobs import Job
from approvals.execution.models import BankStatus, Booking, SepaFile
from approvals.execution.sepa import bookings as booking_rules
from approvals.execution.sepa.report_lines import LineKind
from audit.proof.statuses import Status

_MAX_SUMS = 4096  # that are tried for one booking: every choice among 12 rejected transfers
_FOR_A_PERSON = (LineKind.NAME_DIFFERS, LineKind.UNKNOWN)  # of a file, these are asked about once


class Allocation:
    """The bookings and statuses of each transfer in an original file, or in the files that replaced it."""

    def __init__(
        self,
        files: Mapping[str, SepaFile],
        jobs: Collection[Job],
        bookings: Collection[Booking],
        statuses: Collection[BankStatus],
    ) -> None:
        self.files, self._jobs = files, jobs
        self._cents = {job.proposal.id: job.proposal.amount or 0 for job in jobs}
        self.statuses: defaultdict[str, list[BankStatus]] = defaultdict(list)
        self.bookings: defaultdict[str, list[Booking]] = defaultdict(list)
        self.covered: dict[str, list[str]] = {}  # the transfers of each file's booking that adds up

        for status in statuses:
            self.statuses[status.about].append(status)
            if status.about in files and status.kind not in _FOR_A_PERSON:
                for id in set(self.transfers_in(status.about)) - set(status.except_for):
                    self.statuses[id].append(status)
        for booking in bookings:
            self.bookings[booking.about].append(booking)

        self._itemised: set[str] = set()  # transfers' own bookings that are part of a file's
        # Those without a credit of their own come first, as the likelier to have been left out of a debit.
        rejected = [job.proposal.id for job in jobs if self._was_rejected(job)]
        rejected.sort(key=lambda id: (bool(self.bookings[id]), id))
        for file in sorted(files.values(), key=lambda each: each.made_at):
            cents = {id: self._cents[id] for id in self.transfers_in(file.id)}
            rejected_cents = {id: cents[id] for id in rejected if id in cents}
            total = sum(cents.values())
            for booking in sorted(self.bookings[file.id], key=_in_order):
                self._share_out(booking, cents, total, rejected_cents)

    def transfers_in(self, file: str) -> list[str]:
        """With those that have gone on into a replacement."""
        made_at = self.files[file].made_at
        return [job.proposal.id for job in self._jobs if self.files[job.dispatch.file].made_at >= made_at]

    def _was_rejected(self, job: Job) -> bool:
        rejections = [each for each in self.statuses[job.proposal.id] if not each.with_group]
        return job.proposal.status == Status.FAILED or any(
            each.kind in (LineKind.REJECTED, LineKind.REPEATED) for each in rejections
        )

    def _share_out(self, booking: Booking, transfers: Collection[str], total: int, rejected: Mapping[str, int]) -> None:
        kind = booking.kind
        if not booking.is_debit and (refunded := _adding_up_to(booking.amount, rejected)):
            covered = sorted(refunded)
        else:
            left_out = _adding_up_to(total - booking.amount, rejected)
            if left_out is None or len(left_out) == len(transfers):
                return
            covered = [id for id in transfers if id not in left_out]
            if kind == LineKind.CREDITED:  # payees return transfers one by one, so this is the bank taking it all back
                kind = LineKind.REVERSED
        self.covered[booking.id] = covered
        for id in covered:
            share = copy(booking)
            share.kind, share.amount, share.fit = kind, self._cents[id], Booking.Fit.EXACT
            self._add_share(id, share)

    def _add_share(self, id: str, share: Booking) -> None:
        """Banks book a file as one sum and also list what is in it. That is one booking, told twice."""
        for number, own in enumerate(self.bookings[id]):
            if own.about == id and own.id not in self._itemised and _is_part_of(own, share):
                self._itemised.add(own.id)
                if share.day_source > own.day_source:
                    self.bookings[id][number] = own = copy(own)
                    own.booked_on, own.day_source = share.booked_on, share.day_source
                return
        self.bookings[id].append(share)


def _is_part_of(own: Booking, share: Booking) -> bool:
    if (own.is_debit, own.fit) != (share.is_debit, share.fit) or (own.is_debit and own.kind != share.kind):
        return False
    return own.in_batch or booking_rules.share_a_reference(own, share) or booking_rules.may_be_of_one_day(own, share)


def _adding_up_to(target: int, cents_by_id: Mapping[str, int]) -> set[str] | None:
    """Some of these transfers, or all or none, whose amounts make up the target."""
    if target >= (most := sum(cents_by_id.values())):
        return set(cents_by_id) if target == most else None
    sums: dict[int, Iterable[str]] = {0: ()}
    for id, cents in cents_by_id.items():
        if target in sums:
            break
        # Past the limit, a transfer is tried only by itself.
        earlier = list(sums.items()) if len(sums) < _MAX_SUMS else [(0, ())]
        for total, ids in earlier:
            if total + cents <= target:
                sums.setdefault(total + cents, (*ids, id))
    return set(sums[target]) if target in sums else None


def _in_order(booking: Booking) -> tuple[str, str, str]:
    return str(booking.booked_on), booking.entry_reference, booking.reference
