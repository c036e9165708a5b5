"""Finds the transfer or the file that each line of a bank's report is about."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from approvals.actions import sepa
from approvals.execution.models import Booking, Dispatch, SepaFile
from approvals.execution.sepa import camt
from approvals.execution.sepa.report_lines import Entry, Line, LineKind, Money

Fit = Booking.Fit

_ID_LENGTH = 32


class Match(NamedTuple):
    line: Line
    about: str = ""  # a proposal or a SEPA file
    file: str = ""  # the original file that this is, or is in, or replaces
    fit: str = Fit.EXACT
    cents: int = 0  # what was sent
    why_not: str = ""  # empty if the line counts

    @property
    def is_whole_file(self) -> bool:
        return self.fit == Fit.WHOLE_FILE


class _Sent(NamedTuple):
    cents: int
    account: str
    file: str


def match(lines: list[Line]) -> list[Match]:
    """It takes no lock, as nothing that it reads ever changes."""
    matcher = _Matcher(lines)
    return [
        found for entry, group in groupby(lines, lambda line: line.entry) for found in matcher.match(entry, [*group])
    ]


def euros(cents: int) -> Money:
    return Decimal(cents).scaleb(-2), "EUR"


class _Matcher:
    def __init__(self, lines: list[Line]) -> None:
        ours = Dispatch.objects.filter(executor=sepa.EXECUTOR).exclude(file="")
        ids = {line.end_to_end_id.lower() for line in lines if len(line.end_to_end_id) == _ID_LENGTH}
        found = ours.filter(proposal__in=ids).values_list("proposal", "proposal__amount", "proposal__account", "file")
        self._transfers = {id: _Sent(cents or 0, account, file) for id, cents, account, file in found}
        named = {id.lower() for line in lines for id in line.file_ids}
        named |= {id for entry in {line.entry for line in lines} if entry for id in entry.file_ids}
        self._files = SepaFile.objects.in_bulk(named | {sent.file for sent in self._transfers.values()})
        self._accounts = {id: _account_of(file) for id, file in self._files.items() if id in named}

    def match(self, entry: Entry | None, lines: list[Line]) -> Iterator[Match]:
        """Takes the lines of one entry, or else those of status reports."""
        if entry and lines[0].end_to_end_id:
            if self._amounts_are_implied(entry, lines):
                lines = [replace(line, amounts=(euros(self._cents(line)),)) for line in lines]
            elif self._is_for_whole_file(entry, lines):
                lines = [replace(camt.whole_line(entry), account=lines[0].account, part=lines[0].part)]
        for line in lines:
            found = self._match_transfer(line) if line.end_to_end_id else self._match_file(line)
            if not found:
                yield Match(line, why_not="It matches no transfer that this console sent.")
            elif line.kind == LineKind.UNRELATED:
                yield found._replace(why_not="It is about a fee or another message, not about the payment.")
            elif line.account and line.account != self._account(found):
                yield found._replace(why_not="It is on another account than the one that was debited.")
            else:
                yield found

    def _amounts_are_implied(self, entry: Entry, lines: list[Line]) -> bool:
        """Whether the details name transfers without their amounts, and those transfers make up the entry."""
        if any(line.amounts or not self._cents(line) for line in lines):
            return False
        return euros(sum(map(self._cents, lines))) == entry.amount

    def _is_for_whole_file(self, entry: Entry, lines: list[Line]) -> bool:
        """Whether the entry names a file, and its details neither itemise it nor say otherwise."""
        if not (file := next((self._files[id] for id in entry.file_ids if id in self._accounts), None)):
            return False
        if not (named := [line for line in lines if self._cents(line)]):
            return True
        exact = [line for line in named if euros(self._cents(line)) in line.amounts]
        if len(exact) == len(lines) and entry.adds_up and entry.lists_all:
            return False
        differs = any(
            line.amounts and set(line.amounts).isdisjoint([euros(self._cents(line)), entry.amount]) for line in named
        )
        goes_other_way = any(line.is_debit != entry.is_debit for line in lines)
        return not differs and not goes_other_way and (not entry.lists_all or entry.amount == euros(file.total))

    def _match_transfer(self, line: Line) -> Match | None:
        if not (sent := self._transfers.get(id := line.end_to_end_id.lower())):
            return None
        fit = Fit.EXACT
        if line.entry and not line.entry.adds_up:
            fit = Fit.INCONSISTENT
        elif (line.amounts or line.entry) and euros(sent.cents) not in line.amounts:
            fit = Fit.OTHER_AMOUNT
        return Match(line, id, self._files[sent.file].original_id, fit, sent.cents)

    def _match_file(self, line: Line) -> Match | None:
        file = next((self._files[id] for id in map(str.lower, line.file_ids) if id in self._accounts), None)
        return Match(line, file.id, file.original_id, Fit.WHOLE_FILE) if file else None

    def _cents(self, line: Line) -> int:
        sent = self._transfers.get(line.end_to_end_id.lower())
        return sent.cents if sent else 0

    def _account(self, found: Match) -> str:
        return self._accounts[found.about] if found.is_whole_file else self._transfers[found.about].account


def _account_of(file: SepaFile) -> str:
    transfers = Dispatch.objects.filter(file__in=file.versions().values("id")).exclude(file="")
    return transfers.values_list("proposal__account", flat=True).first() or ""
