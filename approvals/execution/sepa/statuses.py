"""Stores each status that the bank gives a transfer or a file once, whatever report brings it."""

from collections import defaultdict
from collections.abc import Collection

from approvals.core import text
from approvals.execution.models import BankStatus
from approvals.execution.sepa.matching import Match
from approvals.execution.sepa.reconciliation import Reconciliation
from approvals.execution.sepa.report_lines import LineKind
from audit import keys, sql

_MAX_DETAIL_LENGTH = 240
_MAX_CODE_LENGTH = 35


class StatusTable:
    """The statuses of one file and its transfers, while one report is added to them."""

    def __init__(self, file: Reconciliation, matches: Collection[Match]) -> None:
        self._file = file
        self._by_id = {status.id: status for status in file.statuses}
        self._new: list[BankStatus] = []
        self._changed: dict[str, BankStatus] = {}
        self._named: defaultdict[int, set[str]] = defaultdict(set)  # by part of the report
        self._rejected_files = set()
        for match in matches:
            if not match.is_whole_file:
                self._named[match.line.part].add(match.about)
            elif match.line.with_group:
                self._rejected_files.add((match.line.part, match.about))

    def all(self) -> list[BankStatus]:
        return list(self._by_id.values())

    def add(self, match: Match) -> tuple[BankStatus, bool]:
        """The status that a line is, and whether the line is news."""
        read = self._read(match)
        if not (known := self._by_id.get(read.id)):
            self._by_id[read.id] = read
            self._new.append(read)
            return read, True
        known.detail = max(known.detail, read.detail, key=lambda detail: (len(detail), detail))
        known.reference = max(known.reference, read.reference)
        self._changed[known.id] = known
        return known, False

    def save(self) -> None:
        for status in [*self._new, *self._changed.values()]:
            status.reseal()
        sql.insert(self._new)
        sql.update([*self._changed.values()])

    def _read(self, match: Match) -> BankStatus:
        line, kind = match.line, match.line.kind
        if kind == LineKind.ACCEPTED and (line.part, match.about) in self._rejected_files:
            kind = LineKind.READABLE  # the message was accepted, but not the one payment in it
        identity = {
            "about": match.about,
            "sent_in": self._sent_in(match),
            "kind": kind.value,
            "code": text.one_line(line.code, _MAX_CODE_LENGTH),
            "reasons": sorted({text.one_line(reason, _MAX_CODE_LENGTH) for reason in line.reasons}),
            "with_group": line.with_group,
            # What a report says of a transfer by name goes before what it says of the whole.
            "except_for": sorted(self._named[line.part]) if match.is_whole_file else [],
        }
        return BankStatus(
            id=keys.stable_id("bank status", identity)[:32],
            file=match.file,
            reference=text.one_line(line.reference, 80),
            detail=text.one_line(line.detail, _MAX_DETAIL_LENGTH),
            **identity,
        )

    def _sent_in(self, match: Match) -> str:
        if match.is_whole_file:
            return match.about
        if not match.line.sent_in:
            return self._file.jobs[match.about].dispatch.file
        return next((id for id in match.line.sent_in if id in self._file.files), "")
