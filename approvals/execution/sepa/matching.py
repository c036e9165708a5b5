"""Settles transfers by what the bank's reports say of them. What does not match exactly settles nothing."""

from collections import Counter
from decimal import Decimal

from approvals import text
from approvals.actions import sepa
from approvals.execution import jobs, outcomes
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankLine, BankReport, Dispatch, SepaFile
from approvals.execution.sepa import files, reading
from approvals.execution.sepa.reading import Line, Says
from approvals.proposals.change import Change
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.statuses import Status

Result = BankLine.Result


def upload(raw: bytes, *, actor: str, name: str) -> tuple[BankReport, bool]:
    """The report, and whether it is new. The same file again changes nothing."""
    lines = reading.read(raw)
    id = canonical.digest(raw).removeprefix("sha256:")
    with Change() as change:
        files.require_treasurer(change, actor)
        sql.lock("bank reports")
        if earlier := BankReport.objects.filter(id=id).first():
            return earlier, False
        change.add(report := BankReport(id=id, name=text.line(name, 200), uploaded_by=actor, uploaded_at=change.now))
        change.record(kinds.REPORT_UPLOADED, actor=actor, subject=id, digest=change.keep(raw), lines=len(lines))

        named = {line.end_to_end_id.lower() for line in lines}
        in_files = {file_id.lower() for line in lines for file_id in line.file_ids}
        ours = Dispatch.objects.filter(executor=sepa.EXECUTOR)
        ids = [
            *ours.filter(proposal__in=named).values_list("pk", flat=True),
            *ours.filter(file__in=in_files - {""}).values_list("pk", flat=True),
        ]
        with jobs.of(ids) as found:
            matcher = _Matcher(change, actor, found, lines)
            # A return may stand before the debit that it undoes.
            for number, line in sorted(enumerate(lines), key=lambda pair: pair[1].says == Says.CREDITED):
                change.add(matcher.row(report, number, line))
        return report, True


class _Matcher:
    def __init__(self, change: Change, actor: str, found: list[Job], lines: list[Line]) -> None:
        self._change, self._actor = change, actor
        self._jobs = {job.proposal.id: job for job in found}
        self._files = SepaFile.objects.in_bulk({job.dispatch.file for job in found})
        self._occurrences: Counter[str] = Counter()
        earlier = BankLine.objects.filter(about__in=[*self._jobs, *self._files]).exclude(result=Result.UNMATCHED)
        self._seen = set(earlier.values_list("key", flat=True))
        self._debited = set(earlier.filter(says=Says.DEBITED).values_list("about", flat=True))
        self._named = {line.end_to_end_id.lower() for line in lines if line.says != Says.CREDITED}

    def row(self, report: BankReport, number: int, line: Line) -> BankLine:
        about, concerned = self._concerned(line)
        # Statements overlap and are issued again. A line's key is the same in each, and a second debit's is not.
        identity = keys.mac("bank line", about, line.says, line.booked_on, line.reference, line.detail)
        self._occurrences[identity] += 1
        key = f"{identity[:32]}-{self._occurrences[identity]}"
        result: str
        if not concerned:
            result, why = Result.UNMATCHED, "It is about no transfer of this console."
        elif key in self._seen:
            result, why = Result.KNOWN, "An earlier report said the same."
        elif mismatch := self._mismatch(line, about, concerned):
            result, why = Result.UNMATCHED, mismatch
        else:
            result, why = self._apply(line, about, concerned)
        amount = " / ".join(f"{amount:f} {currency}" for amount, currency in line.amounts)
        names = line.end_to_end_id or next(filter(None, line.file_ids), line.reference)
        shown = {"names": text.line(names, 80), "amount": text.line(amount, 80), "detail": text.line(line.detail, 300)}
        return BankLine(
            report=report, number=number, key=key, about=about, says=line.says, result=result, why=why, **shown
        )

    def _concerned(self, line: Line) -> tuple[str, list[Job]]:
        if job := self._jobs.get(line.end_to_end_id.lower()):
            return job.proposal.id, [job]
        file = next((id.lower() for id in line.file_ids if id.lower() in self._files), "")
        return file, [job for job in self._jobs.values() if job.dispatch.file == file] if file else []

    def _mismatch(self, line: Line, about: str, concerned: list[Job]) -> str:
        if line.account and line.account != concerned[0].proposal.account:
            return "It is on another account than the one that was debited."
        if about in self._files and line.says == Says.CREDITED:
            return "It is a credit that names a file, and no transfer in it."
        if about in self._files and line.says != Says.DEBITED:
            return ""
        expected = sum(
            job.proposal.amount or 0 for job in concerned if about in self._jobs or job.proposal.status != Status.FAILED
        )
        is_booking = line.says in (Says.DEBITED, Says.CREDITED)
        if (line.amounts or is_booking) and (Decimal(expected).scaleb(-2), "EUR") not in line.amounts:
            return f"The amount differs from the {Decimal(expected).scaleb(-2)} EUR that was sent."
        return ""

    def _apply(self, line: Line, about: str, concerned: list[Job]) -> tuple[str, str]:
        if is_file := about in self._files:
            # What the report says of a transfer by name goes before what it says of the whole.
            concerned = [job for job in concerned if line.says == Says.DEBITED or job.proposal.id not in self._named]
        if line.says == Says.DEBITED:
            debited = self._debited & {
                about,
                *(name for job in concerned for name in (job.proposal.id, job.dispatch.file)),
            }
            self._debited.add(about)
            concerned = [job for job in concerned if not is_file or job.proposal.status != Status.FAILED]
            if debited:
                for job in concerned:
                    outcomes.contradict(
                        self._change, job.proposal, f"The bank debited it a second time ({line.reference})."
                    )
                return Result.ATTENTION, "This is a second debit. It may have been paid twice."
        results = [self._hear(line, job, is_file) for job in concerned]
        return max(
            results,
            key=lambda result: Result.values.index(result[0]),
            default=(Result.NOTED, "Its transfers are named one by one."),
        )

    def _hear(self, line: Line, job: Job, is_file: bool) -> tuple[str, str]:
        change, (proposal, dispatch) = self._change, job
        detail = f"The bank says: {line.says}. {line.detail}".strip()

        def settle(outcome: Outcome) -> tuple[str, str]:
            if not proposal.is_final:
                outcomes.settle(change, proposal, dispatch, Answer(outcome, detail, line.reference), actor=self._actor)
                return Result.SETTLED, f"It has {outcome}."
            if proposal.status == outcome:
                return Result.KNOWN, f"It had {outcome} already."
            outcomes.contradict(change, proposal, detail)
            return Result.ATTENTION, f"This contradicts the record, by which it has {proposal.status}."

        if line.says == Says.CREDITED:
            if not proposal.is_final:
                settle(Outcome.SUCCEEDED)
            change.record(
                kinds.RETURNED,
                actor=self._actor,
                subject=proposal.id,
                reference=text.line(line.reference, 80),
                detail=text.line(line.detail, 300),
            )
            change.edit(
                proposal, cause=text.line(f"The bank returned the money afterwards. {line.detail}".strip(), 300)
            )
            return Result.ATTENTION, "The money came back."
        if line.says == Says.DEBITED or (line.says == Says.SETTLED and not is_file):
            return settle(Outcome.SUCCEEDED)
        if line.says in (Says.REJECTED, Says.REPEATED):
            given_twice = dispatch.file in self._files and self._files[dispatch.file].downloads > 1
            if line.says == Says.REJECTED and not given_twice and not (is_file and dispatch.received):
                return settle(Outcome.FAILED)
            if proposal.is_final:
                return Result.KNOWN, "It is settled already."
            outcomes.lose_track(change, proposal, dispatch, "The bank rejected what may be a second copy of the file.")
            return Result.ATTENTION, "This may be about a second copy, so it does not say how the first went."
        if not proposal.is_final:
            dispatch.received |= line.says != Says.PENDING and not line.detail.startswith("ACTC")
            outcomes.note(change, proposal, dispatch, f"Not yet paid. {detail}")
        return Result.NOTED, "That is not yet paid."
