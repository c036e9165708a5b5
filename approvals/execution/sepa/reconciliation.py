"""Brings the transfers of a SEPA file into line with all that the bank has said of them. It can be run again."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from approvals.actions import money
from approvals.execution import contradictions, corrections, jobs, outcomes, queries
from approvals.execution.executors.base import Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankStatus, Booking, Dispatch, SepaFile
from approvals.execution.returns import RETURNED
from approvals.execution.sepa import evidence
from approvals.execution.sepa.allocation import Allocation
from approvals.execution.sepa.evidence import Evidence
from approvals.execution.sepa.report_lines import LineKind
from approvals.proposals.transaction import ProposalTransaction
from audit.content import ERASED
from audit.proof import kinds
from audit.proof.statuses import Status
from audit.seals import Sealed

_MAX_NAMED = 3
_REFUSED = "The bank refused this file. Replace it, or let its transfers fail."


class Effect(Enum):
    SETTLED = auto()
    IN_DOUBT = auto()
    RETURNED = auto()


class Reconciliation:
    """An original file with its replacements, its locked transfers, and what the bank has said of them."""

    def __init__(self, tx: ProposalTransaction, file: SepaFile, found: list[Job]) -> None:
        self._tx = tx
        self.files = {each.id: each for each in _checked(file.versions())}
        self.jobs = {job.proposal.id: job for job in found}
        self.bookings = _checked(Booking.objects.filter(file=file.original_id))
        self.statuses = _checked(BankStatus.objects.filter(file=file.original_id))
        # What `run` did, by transfer or file
        self.effects: dict[str, Effect] = {}
        self.new_contradictions: dict[str, str] = {}

    def run(self, *, actor: str) -> Allocation:
        tx, found = self._tx, list(self.jobs.values())
        allocation = Allocation(self.files, found, self.bookings, self.statuses)
        resent = set(queries.sent_before_restore(self.jobs))
        known = {
            id: Evidence(
                job,
                self.files[job.dispatch.file],
                allocation.bookings[id],
                allocation.statuses[id],
                has_lost_copy=id in resent,
            )
            for id, job in self.jobs.items()
            if allocation.bookings[id] or allocation.statuses[id] or job.dispatch.debited or job.dispatch.returned
        }
        logged = queries.logged_kinds(id for id, each in known.items() if each.returns)
        logged_returns = Counter(id for id, kind in logged if kind == kinds.RETURNED.name)
        for id, each in known.items():
            job = self.jobs[id]
            dispatch = job.dispatch
            dispatch.received = each.was_accepted
            dispatch.debited, dispatch.returned, dispatch.debited_on, dispatch.returned_on = each.totals()
            if not job.proposal.is_final:
                self._settle(job, each, actor)
            self._record_returns(job, each, logged_returns[id], actor)

        final = [(self.jobs[id].proposal, each) for id, each in known.items() if self.jobs[id].proposal.is_final]
        corrections.record_payments(tx, [(proposal, _is_paid(proposal.status, each)) for proposal, each in final])
        current = {id: dict(known[id].contradictions()) if id in known else {} for id in self.jobs}
        current |= {id: dict(self._file_contradictions(id, allocation)) for id in self.files}
        awaited = {self.jobs[id].dispatch.file for id, each in known.items() if each.awaits_replacement}
        for id, file in self.files.items():
            if id in awaited:
                current[id]["refused"] = _REFUSED
            elif file.is_kept_open:
                self.set_kept_open(id, is_kept_open=False)
        self.new_contradictions = contradictions.synchronise(tx, current)
        return allocation

    def set_kept_open(self, id: str, *, is_kept_open: bool) -> None:
        """Says whether a refusal of this whole file leaves its transfers open. `run` acts on it."""
        self.files[id].is_kept_open = is_kept_open
        self.files[id].save()

    def _settle(self, job: Job, known: Evidence, actor: str) -> None:
        if not (answer := known.answer()):
            if news := known.progress():
                outcomes.record_progress(self._tx, *job, news)
        elif answer.outcome == Outcome.UNKNOWN:
            outcomes.mark_indeterminate(self._tx, *job, answer.detail[: outcomes.MAX_DETAIL_LENGTH].strip())
            self.effects[job.proposal.id] = Effect.IN_DOUBT
        else:
            outcomes.settle(self._tx, *job, answer, actor=actor)
            self.effects[job.proposal.id] = Effect.SETTLED

    def _record_returns(self, job: Job, known: Evidence, logged: int, actor: str) -> None:
        proposal = job.proposal
        for booking in known.returns[logged:]:
            words = {"reference": evidence.reference_of(booking), "detail": booking.detail}
            self._tx.record(kinds.RETURNED, actor=actor, subject=proposal.id, **words)
            if not known.rejection:
                self.effects[proposal.id] = Effect.RETURNED
        if proposal.status != Status.SUCCEEDED or proposal.summary == ERASED:
            return
        cause = proposal.cause
        if known.rejection and known.was_refunded:
            cause = evidence.says(known.rejection)
        elif known.returns and not known.money_is_out:
            cause = f"{RETURNED} {known.returns[-1].detail}".strip()
        elif cause.startswith(RETURNED):  # and has taken it out again
            cause = ""
        if cause != proposal.cause:
            self._tx.edit(proposal, cause=cause)

    def _file_contradictions(self, id: str, allocation: Allocation) -> Iterator[tuple[str, str]]:
        statuses = allocation.statuses[id]
        yield from evidence.questions(statuses)
        if unexplained := sorted(each.amount for each in allocation.bookings[id] if each.id not in allocation.covered):
            amounts = ", ".join(money.display(each, "EUR") for each in unexplained[:_MAX_NAMED])
            more = f" and {len(unexplained) - _MAX_NAMED} more amounts" if len(unexplained) > _MAX_NAMED else ""
            detail = f"The bank booked {amounts}{more} under this file's id. No rejection explains the difference."
            yield f"{len(unexplained)} unexplained {sum(unexplained)}", detail
        if self.files[id].given_up_at and is_with_the_bank(statuses):
            yield "accepted", "The bank accepted this file, which was given up. Its transfers may be paid twice."


@contextmanager
def lock(tx: ProposalTransaction, file_id: str) -> Iterator[Reconciliation]:
    file = SepaFile.objects.get(id=file_id)
    with jobs.lock(transfer_ids([file.original_id])) as found:
        yield Reconciliation(tx, file, found)


def transfer_ids(original_ids: Collection[str]) -> list[str]:
    files = [*original_ids, *SepaFile.objects.filter(original__in=original_ids).values_list("id", flat=True)]
    return list(Dispatch.objects.filter(file__in=files).exclude(file="").values_list("pk", flat=True))


def is_with_the_bank(statuses: Collection[BankStatus]) -> bool:
    """Whether these statuses say that the bank has accepted a file, and has not rejected it since."""
    return any(each.kind == LineKind.ACCEPTED for each in statuses) and not any(each.with_group for each in statuses)


def _is_paid(status: str, known: Evidence) -> bool:
    """A return by the payee's bank leaves a payment paid, and its budget spent."""
    return not known.was_refunded if status == Status.SUCCEEDED else known.money_is_out


def _checked[Row: Sealed](rows: Iterable[Row]) -> list[Row]:
    """Leaving out a row that was tampered with could change an outcome, so nothing is reconciled then."""
    found = list(rows)
    for row in found:
        row.check_seal()
    return found
