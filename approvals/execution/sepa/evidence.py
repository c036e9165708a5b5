"""What follows for one transfer from all that the bank has said of it. The order of its reports plays no part."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date

from approvals.actions import money
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankStatus, Booking, SepaFile
from approvals.execution.sepa import status_codes
from approvals.execution.sepa.report_lines import LineKind
from audit.proof.statuses import Status

Fit = Booking.Fit

SECOND_COPY = "The bank rejected what may be a second copy of the file."
REVERSED = "The bank reversed a booking of it."
NOT_REFUNDED = "The bank rejected it, but also shows it as paid, and the money has not come back."

# From the least to the most that a status says of a transfer that is not yet paid.
_PROGRESS = (LineKind.READABLE, LineKind.PENDING, LineKind.NAME_MATCHES, LineKind.ACCEPTED)
_FOR_A_PERSON = (LineKind.UNKNOWN, LineKind.NAME_DIFFERS)


class Evidence:
    def __init__(
        self,
        job: Job,
        file: SepaFile,
        bookings: Collection[Booking],
        statuses: Collection[BankStatus],
        *,
        has_lost_copy: bool,
    ) -> None:
        """`has_lost_copy`: it went to the bank again, in a way that a restore has made the database forget."""
        self._has_other_copy = has_lost_copy or file.downloads > 1
        self._proposal, self._file = job.proposal, file
        self._bookings = sorted(bookings, key=lambda each: (each.booked_on or date.max, reference_of(each)))
        self._statuses = sorted(statuses, key=lambda each: (len(each.detail), each.detail), reverse=True)
        # What was said of a file that has been replaced is not about the transfer in its replacement.
        self._current = [each for each in self._statuses if each.sent_in in (file.id, "")]
        if file.given_up_at and not job.proposal.is_final:  # its transfers are waiting for a replacement
            self._current = [each for each in self._current if not each.with_group]

        exact = [each for each in self._bookings if each.fit == Fit.EXACT]
        self._debits, self.returns = _of(exact, LineKind.DEBITED), _of(exact, LineKind.CREDITED)
        self._undone_debits = [each for each in _of(exact, LineKind.REVERSED) if not each.is_debit]
        self._undone_returns = [each for each in _of(exact, LineKind.REVERSED) if each.is_debit]
        self._settled = _of(self._statuses, LineKind.SETTLED)

        self.was_accepted = job.dispatch.received or bool(_of(self._current, LineKind.ACCEPTED))
        self._rejections = _of(self._current, LineKind.REJECTED, LineKind.REPEATED)
        self.rejection = next((each for each in self._rejections if not self._may_be_of_second_copy(each)), None)

    def totals(self) -> tuple[int, int, date | None, date | None]:
        """Debited and returned, each less what was reversed, and the days of the first debit and the last return."""
        counted = [each for each in self._bookings if each.fit != Fit.INCONSISTENT]
        debits, returns = _of(counted, LineKind.DEBITED), _of(counted, LineKind.CREDITED)
        reversals = _of(counted, LineKind.REVERSED)
        debited = max(_sum(debits) - _sum([each for each in reversals if not each.is_debit]), 0)
        returned = max(_sum(returns) - _sum([each for each in reversals if each.is_debit]), 0)
        debited_on = min(filter(None, (each.booked_on for each in debits)), default=None)
        returned_on = max(filter(None, (each.booked_on for each in returns)), default=None)
        return debited, returned, debited_on if debited else None, returned_on if returned else None

    @property
    def money_is_out(self) -> bool:
        """Whether the payment left the account more often than it came back. A small booking is taken for a fee."""
        large = [each for each in self._bookings if 2 * each.amount >= (self._proposal.amount or 0)]
        out = sum(each.is_debit for each in large) or int(bool(self._settled))
        return out > sum(not each.is_debit and each.fit == Fit.EXACT for each in large)

    @property
    def was_refunded(self) -> bool:
        """Rejected, and given back: it never reached the payee."""
        return bool(self.rejection and (self.returns or self._undone_debits)) and not self.money_is_out

    @property
    def awaits_replacement(self) -> bool:
        """It was refused only as part of its file, and a treasurer has kept that file open."""
        if not self._file.is_kept_open or not self.rejection or self._bookings or self._proposal.is_final:
            return False
        return all(each.with_group and not status_codes.holds_for_every_copy(each.reasons) for each in self._rejections)

    def answer(self) -> Answer | None:
        """The outcome of an open transfer. None if the bank has said nothing that decides it or casts doubt on it."""
        if self.rejection and self.money_is_out:
            return Answer(Outcome.UNKNOWN, f"{NOT_REFUNDED} {self.rejection.detail}")
        if self.awaits_replacement:
            return None
        if self.rejection:
            return Answer(Outcome.FAILED, says(self.rejection), self.rejection.reference)
        if self._is_reversed:
            return Answer(Outcome.UNKNOWN, REVERSED)
        if booked := self._debits or self.returns:  # what comes back has gone out
            return Answer(Outcome.SUCCEEDED, "The bank says: debited.", reference_of(booked[0]))
        if self._settled:
            return Answer(Outcome.SUCCEEDED, says(self._settled[0]), self._settled[0].reference)
        return Answer(Outcome.UNKNOWN, f"{SECOND_COPY} {self._rejections[0].detail}") if self._rejections else None

    def progress(self) -> str:
        if self.rejection and self.awaits_replacement:
            return f"Not yet paid. The bank refused its file, which people may replace. {self.rejection.detail}"
        for kind in reversed((*_PROGRESS, *_FOR_A_PERSON)):
            if found := _of(self._current, kind):
                return f"Not yet paid. {says(found[0])}"
        return ""

    def contradictions(self) -> Iterator[tuple[str, str]]:
        """What a person has to look into, by a cause that stays the same from one report to the next."""
        has_failed = self._proposal.status == Status.FAILED
        if self.rejection and self.money_is_out:
            yield "not refunded", f"{NOT_REFUNDED} {self.rejection.detail}"
        elif has_failed and self.money_is_out:
            yield "paid", "It is recorded as failed, but the bank shows it as paid."
        elif self.rejection and self._proposal.status == Status.SUCCEEDED and not self.was_refunded:
            yield "rejected", f"It is recorded as succeeded. {says(self.rejection)}"
        if self._is_reversed and not self.rejection and not has_failed:
            yield "reversed", f"{REVERSED} Ask the bank whether it is paid."
        if (count := len(self._debits) - len(self._undone_debits)) > 1:
            references = ", ".join(filter(None, map(reference_of, self._debits))) or "no reference"
            yield (
                f"{count} debits",
                f"The bank debited it a second time, so it may have been paid twice ({references}).",
            )
        for each in self._bookings:
            amount = money.display(each.amount, "EUR") if each.amount else "none in euros"
            if each.fit == Fit.OTHER_AMOUNT:
                yield f"{each.kind} {each.amount}", f"The bank {each.kind} another amount under its id ({amount})."
            elif each.fit == Fit.INCONSISTENT:
                detail = "The bank lists it in an entry whose details disagree with the entry's amount or direction."
                yield f"inconsistent {each.kind}", f"{detail} That entry settles nothing."
        yield from questions(each for each in self._statuses if each.kind == LineKind.UNKNOWN or not has_failed)

    @property
    def _is_reversed(self) -> bool:
        """A reversal of one debit too many leaves no doubt."""
        if len(self._undone_returns) > len(self.returns):
            return True
        return bool(self._undone_debits) and len(self._undone_debits) >= len(self._debits)

    def _may_be_of_second_copy(self, rejection: BankStatus) -> bool:
        if rejection.kind == LineKind.REPEATED or not rejection.sent_in:
            return True
        if self._has_other_copy:
            return not status_codes.holds_for_every_copy(rejection.reasons)
        return rejection.with_group and self.was_accepted and not status_codes.gives_reason(rejection.reasons)


def questions(statuses: Iterable[BankStatus]) -> Iterator[tuple[str, str]]:
    """The statuses that always go to a person, as causes and details."""
    for each in statuses:
        if each.kind == LineKind.UNKNOWN:
            yield f"code {each.code}", f"The bank gave a status that this console does not know: {each.detail}"
        elif each.kind == LineKind.NAME_DIFFERS and not each.except_for:
            yield "name differs", each.detail


def says(status: BankStatus) -> str:
    return f"The bank says: {status.kind}. {status.detail}".strip()


def reference_of(booking: Booking) -> str:
    return booking.reference or booking.entry_reference


def _of[Row: (Booking, BankStatus)](rows: list[Row], *kinds: LineKind) -> list[Row]:
    return [row for row in rows if row.kind in kinds]


def _sum(bookings: list[Booking]) -> int:
    return sum(booking.amount for booking in bookings)
