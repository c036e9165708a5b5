"""Takes in a bank's report: all of it, or nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched

from django.db import transaction

from approvals.core import exceptions, text
from approvals.execution.models import BankLine, BankReport, BankStatus, Booking
from approvals.execution.sepa import (
    files,
    line_results,
    matching,
    other_bookings,
    reconciliation,
    reports,
    status_codes,
)
from approvals.execution.sepa.bookings import BookingTable
from approvals.execution.sepa.line_results import LineResult, Result
from approvals.execution.sepa.matching import Match
from approvals.execution.sepa.reconciliation import Reconciliation
from approvals.execution.sepa.report_lines import BOOKINGS, LineKind
from approvals.execution.sepa.statuses import StatusTable
from approvals.identity import authority, directory
from approvals.identity.directory import Directory
from approvals.policy import name_checks
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import alarms, log, sql
from audit.content import ERASED, Contents
from audit.proof import canonical, kinds

logger = logging.getLogger(__name__)

_BATCH_SIZE = 2000
_LOCK = "bank reports"  # taken before authority, and by nothing else

NumberedMatches = list[tuple[int, Match]]


def upload(raw: bytes, *, actor: str, name: str, keep_open: bool = False) -> tuple[BankReport, bool]:
    """The report, and whether it is new. The same file again changes nothing.

    With `keep_open`, the transfers of a file that it refuses as a whole do not fail, so that the file can be replaced.
    """
    id = canonical.digest(raw).removeprefix("sha256:")
    book_stored_reports()
    with transaction.atomic():
        sql.lock(_LOCK)
        if earlier := BankReport.objects.filter(id=id).first():
            return earlier, False
        with log.Transaction() as tx:  # before it is read, so that its copies and its lines never add up in memory
            digest = tx.store(raw)
        matches = matching.match(reports.parse(raw))
        with log.Transaction() as tx:
            name = text.one_line(name, 200)
            report = BankReport.objects.create(id=id, name=name, uploaded_by=actor, uploaded_at=tx.now, is_booked=True)
            tx.record(kinds.REPORT_UPLOADED, actor=actor, subject=id, digest=digest, lines=len(matches))
        # Most of a statement is about other business. That part is stored before any lock that others wait for.
        _insert(
            line_results.row(id, number, match, LineResult(Result.UNMATCHED, match.why_not))
            for number, match in enumerate(matches)
            if match.why_not
        )
        other_bookings.store(report, matches)
        files.require_treasurer(_lock_authority(matches), actor)
        _insert(_book(id, matches, actor=actor, keep_open=keep_open))
    return report, True


def book_stored_reports() -> None:
    """Fills the table of bookings from the reports that were uploaded before there was one. Their lines stay."""
    for report in BankReport.objects.filter(is_booked=False).order_by("uploaded_at"):
        try:
            matches = matching.match(reports.parse(Contents().raw(f"sha256:{report.id}", of=report.id)))
        except exceptions.InvalidInput as error:
            logger.warning("The stored bank report %s cannot be booked: %s", report.id, error.detail)
            matches = []
        with transaction.atomic():
            sql.lock(_LOCK)
            if BankReport.objects.filter(id=report.id, is_booked=False).update(is_booked=True):
                other_bookings.store(report, matches)
                _lock_authority(matches)
                _book(report.id, matches, actor=kinds.CONSOLE)


def _lock_authority(matches: list[Match]) -> Directory:
    return directory.at(authority.lock(exclusive=_verifies_names(matches)))


def _verifies_names(matches: Iterable[Match]) -> bool:
    verifications = (LineKind.NAME_DIFFERS, LineKind.NAME_MATCHES)
    return any(match.line.kind in verifications and not match.why_not for match in matches)


def _book(report: str, matches: list[Match], *, actor: str, keep_open: bool = False) -> list[BankLine]:
    """Returns a row for each line that is about our transfers, to say what came of it."""
    by_file: defaultdict[str, NumberedMatches] = defaultdict(list)
    for number, match in enumerate(matches):
        if not match.why_not:
            by_file[match.file].append((number, match))
    # All at once and in order, though the files are then read one at a time to bound the memory.
    transfers = Proposal.objects.filter(id__in=reconciliation.transfer_ids(by_file)).order_by("id")
    list(transfers.select_for_update(no_key=True).values_list("id"))
    rows: list[BankLine] = []
    for id, numbered in by_file.items():
        verifies_names = _verifies_names(match for _, match in numbered)
        with ProposalTransaction(changes_authority=verifies_names) as tx, reconciliation.lock(tx, id) as file:
            if keep_open:
                for refused in {each.about for _, each in numbered if each.is_whole_file and each.line.with_group}:
                    file.set_kept_open(refused, is_kept_open=True)
            rows += _book_file(file, report, numbered, actor=actor)
            _record_name_checks(tx, file, [match for _, match in numbered], actor=actor)
    return rows


def _book_file(file: Reconciliation, report: str, numbered: NumberedMatches, *, actor: str) -> Iterator[BankLine]:
    bookings, statuses = BookingTable(file.bookings), StatusTable(file, [match for _, match in numbered])
    stored: list[tuple[int, Match, Booking | BankStatus, bool]] = []
    for number, match in numbered:
        line = match.line
        if not match.is_whole_file:
            if match.about not in file.jobs:
                raise alarms.Tampered(match.about, "a transfer that the report names was changed outside the console")
            if file.jobs[match.about].proposal.summary == ERASED:
                line.detail = ""
        if line.entry and line.kind in BOOKINGS:
            stored.append((number, match, *bookings.add(match, line.entry)))
        elif match.fit == Booking.Fit.OTHER_AMOUNT:
            yield line_results.row(report, number, match, line_results.other_amount(match))
        else:
            stored.append((number, match, *statuses.add(match)))
    bookings.save()
    statuses.save()
    file.bookings, file.statuses = bookings.all(), statuses.all()
    allocation = file.run(actor=actor)
    line_results.update_earlier(allocation)
    for number, match, row, is_news in stored:
        result = line_results.of(match, row, file, allocation) if is_news else line_results.KNOWN
        yield line_results.row(report, number, match, result, key=row.id)


def _record_name_checks(tx: ProposalTransaction, file: Reconciliation, matches: list[Match], *, actor: str) -> None:
    checked = [match for match in matches if not match.is_whole_file]
    failed = [file.jobs[each.about].proposal for each in checked if each.line.code in status_codes.WRONG_NAME]
    passed = [file.jobs[each.about].proposal for each in checked if each.line.kind == LineKind.NAME_MATCHES]
    name_checks.record(tx, failed=failed, passed=passed, actor=actor)


def _insert(rows: Iterable[BankLine]) -> None:
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        sql.insert(batch)
