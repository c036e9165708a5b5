"""Finds the transfers that each line of a bank's report is about. What does not match exactly settles nothing."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

from approvals.actions import sepa
from approvals.core import text
from approvals.execution import jobs, outcomes
from approvals.execution.jobs import Job
from approvals.execution.models import BankLine, BankReport, Dispatch, SepaFile
from approvals.execution.sepa import files, reconciliation, reports
from approvals.execution.sepa.reconciliation import LineResult, Result
from approvals.execution.sepa.report_lines import Line, LineKind, Money
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof import canonical, kinds
from audit.proof.statuses import Status


def upload(raw: bytes, *, actor: str, name: str) -> tuple[BankReport, bool]:
    """The report, and whether it is new. The same file again changes nothing."""
    lines = reports.parse(raw)
    id = canonical.digest(raw).removeprefix("sha256:")
    with ProposalTransaction() as tx:
        files.require_treasurer(tx, actor)
        sql.lock("bank reports")
        if earlier := BankReport.objects.filter(id=id).first():
            return earlier, False
        tx.add(report := BankReport(id=id, name=text.one_line(name, 200), uploaded_by=actor, uploaded_at=tx.now))
        tx.record(kinds.REPORT_UPLOADED, actor=actor, subject=id, digest=tx.store(raw), lines=len(lines))

        ours = Dispatch.objects.filter(executor=sepa.EXECUTOR).exclude(file="")
        named = ours.filter(proposal__in={line.end_to_end_id.lower() for line in lines}).values_list("file", flat=True)
        in_files = ours.filter(file__in={*named, *(each.lower() for line in lines for each in line.file_ids)})
        with jobs.lock(in_files.values_list("pk", flat=True)) as found:
            matcher = _Matcher(tx, actor, found, lines)
            for number, line in sorted(enumerate(lines), key=lambda pair: _apply_order(pair[1])):
                tx.add(matcher.apply_line(id, number, line))
            matcher.retry_unmatched_files()
        return report, True


class _Matcher:
    """Applies one report, knowing what earlier reports said about the same transfers and files."""

    def __init__(self, tx: ProposalTransaction, actor: str, found: list[Job], lines: list[Line]) -> None:
        self._tx, self._actor = tx, actor
        self._transfers = {job.proposal.id: job for job in found}
        self._files = SepaFile.objects.in_bulk({job.dispatch.file for job in found})
        self._named_transfers = {
            line.end_to_end_id.lower() for line in lines if line.kind not in (LineKind.CREDITED, LineKind.UNRELATED)
        }
        self._occurrences: Counter[str] = Counter()
        earlier = list(BankLine.objects.filter(about__in=[*self._transfers, *self._files]))
        matched = [row for row in earlier if row.result != Result.UNMATCHED]
        self._seen = {row.key for row in matched}
        self._debited = {row.about for row in matched if row.says == LineKind.DEBITED}
        self._reversed = {row.about for row in matched if _is_reversal(row.says, of_file=row.about in self._files)}
        self._unmatched_file_rows = [
            row for row in earlier if row.about in self._files and row.result == Result.UNMATCHED
        ]

    def apply_line(self, report: str, number: int, line: Line) -> BankLine:
        """Returns the row that says what came of it."""
        file = next((id.lower() for id in line.file_ids if id.lower() in self._files), "")
        about = line.end_to_end_id.lower() if line.end_to_end_id.lower() in self._transfers else file
        # Reports overlap and are issued again, with other references. A day's second debit shows as a second line.
        identity = f"{about} {line.kind} {line.booked_on or text.one_line(line.detail, 100)}"
        self._occurrences[identity] += 1
        key = canonical.digest(f"{identity} {self._occurrences[identity]}".encode())
        result, why = self._match(line, about, key)
        return BankLine(
            report_id=report,
            number=number,
            key=key,
            about=about,
            says=line.kind,
            names=text.one_line(line.end_to_end_id or next(filter(None, line.file_ids), line.reference), 80),
            amount=text.one_line(" / ".join(f"{amount:f} {currency}" for amount, currency in line.amounts), 80),
            detail=text.one_line(line.detail, 300),
            result=result,
            why=why,
        )

    def retry_unmatched_files(self) -> None:
        """A booking for a whole file may add up only now that its rejections are known."""
        for row in self._unmatched_file_rows:
            line = reports.parse(self._tx.contents.raw(f"sha256:{row.report_id}", of=row.report_id))[row.number]
            if row.key not in self._seen and self._transfers_booked(line, row.about):
                row.result, row.why = self._match(line, row.about, row.key)
                row.save()

    def _match(self, line: Line, about: str, key: str) -> LineResult:
        if not about:
            return LineResult(Result.UNMATCHED, "It is about no transfer of this console.")
        if line.kind == LineKind.UNRELATED:
            return LineResult(Result.UNMATCHED, "It is about a fee or another message, not about the payment.")
        if key in self._seen:
            return LineResult(Result.KNOWN, "An earlier report said the same.")
        transfers = self._transfers_of(about)
        if line.account and line.account != transfers[0].proposal.account:
            return LineResult(Result.UNMATCHED, "It is on another account than the one that was debited.")
        if about in self._files:
            return self._match_file(line, about, key)
        if (line.amounts or line.kind in reconciliation.BOOKINGS) and _sum(transfers) not in line.amounts:
            why = f"The amount differs from the {_sum(transfers)[0]} EUR that was sent."
            if line.kind in reconciliation.BOOKINGS:
                outcomes.record_contradiction(
                    self._tx, transfers[0].proposal, f"The bank {line.kind} another amount under its id."
                )
            return LineResult(Result.UNMATCHED, why)
        return self._apply(line, about, key, transfers)

    def _match_file(self, line: Line, file: str, key: str) -> LineResult:
        if line.kind not in reconciliation.BOOKINGS:
            # What a report says of a transfer by name goes before what it says of the whole.
            others = [job for job in self._transfers_of(file) if job.proposal.id not in self._named_transfers]
            return self._apply(line, file, key, others)
        if not (transfers := self._transfers_booked(line, file)):
            return LineResult(
                Result.UNMATCHED, "It is no booking of this file's sum, with or without what was rejected."
            )
        if _is_reversal(line.kind, of_file=True):
            line = replace(line, kind=LineKind.REVERSED)
        return self._apply(line, file, key, transfers)

    def _transfers_booked(self, line: Line, file: str) -> list[Job]:
        """The transfers that a booking is for: all of the file, or all that was not rejected."""
        gross = self._transfers_of(file)
        net = [job for job in gross if job.proposal.status != Status.FAILED]
        if line.kind == LineKind.CREDITED:
            parts = [gross]  # a credit for a part may be the refund of what was rejected
        elif line.kind in (LineKind.DEBITED, LineKind.REVERSED):
            parts = [net, gross]
        else:
            parts = []
        return next((part for part in parts if _sum(part) in line.amounts), [])

    def _apply(self, line: Line, about: str, key: str, transfers: list[Job]) -> LineResult:
        self._seen.add(key)
        if line.kind == LineKind.DEBITED and about in self._debited:
            for job in transfers:
                outcomes.record_contradiction(
                    self._tx, job.proposal, f"The bank debited it a second time ({line.reference})."
                )
            return LineResult(Result.ATTENTION, "This is a second debit. It may have been paid twice.")
        if line.kind == LineKind.DEBITED:
            self._debited.add(about)
        if line.kind == LineKind.REVERSED:
            self._reversed.add(about)
        if line.kind == LineKind.REJECTED and any(self._may_be_second_copy(line, job) for job in transfers):
            line = replace(line, kind=LineKind.REPEATED)
        return reconciliation.most_important([self._apply_to_transfer(line, job) for job in transfers])

    def _may_be_second_copy(self, rejection: Line, job: Job) -> bool:
        file = job.dispatch.file
        went_in_another = bool(rejection.sent_in) and file not in rejection.sent_in
        return went_in_another or self._files[file].downloads > 1 or (rejection.with_group and job.dispatch.received)

    def _apply_to_transfer(self, line: Line, job: Job) -> LineResult:
        was_reversed = {job.proposal.id, job.dispatch.file} & self._reversed and not job.proposal.is_final
        if was_reversed and line.kind in (LineKind.DEBITED, LineKind.SETTLED):
            line = replace(line, kind=LineKind.REVERSED)
        return reconciliation.apply_line(self._tx, job, line, actor=self._actor)

    def _transfers_of(self, about: str) -> list[Job]:
        if about in self._transfers:
            return [self._transfers[about]]
        return [job for job in self._transfers.values() if job.dispatch.file == about]


def _is_reversal(kind: str, *, of_file: bool) -> bool:
    """Payees return transfers one by one, so a credit for a whole file is the bank taking its booking back."""
    return kind == LineKind.REVERSED or (kind == LineKind.CREDITED and of_file)


def _apply_order(line: Line) -> int:
    """Reversals come first, so that the debit that they undo settles nothing. Returns come last, after their debit."""
    if _is_reversal(line.kind, of_file=not line.end_to_end_id):
        return 0
    return 2 if line.kind == LineKind.CREDITED else 1


def _sum(transfers: list[Job]) -> Money:
    return Decimal(sum(job.proposal.amount or 0 for job in transfers)).scaleb(-2), "EUR"
