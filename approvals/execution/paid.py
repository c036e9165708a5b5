"""What left the account for each payment, what came back, and on which day. Exports and pages ask here."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from approvals.execution.models import BankLine, Dispatch, SepaFile
from approvals.execution.sepa import reconciliation
from approvals.identity import time_zone
from approvals.proposals import money_moved
from approvals.proposals.models import Proposal


class Paid(NamedTuple):
    """Amounts are in minor units of the payment's currency, less anything that the bank reversed."""

    debited: int = 0
    returned: int = 0
    paid_on: date | None = None  # of the first debit
    returned_on: date | None = None  # of the last return
    is_booked: bool = False  # the debit is on a statement, and not only in a status or an executor's answer


def amounts_paid(proposals: Collection[Proposal]) -> dict[str, Paid]:
    """By id, in two queries. A payment that no statement shows counts as debited on the day that it succeeded."""
    dispatches = Dispatch.objects.filter(proposal__in=[each.id for each in proposals if each.amount and each.sent_at])
    columns = dispatches.values_list("proposal", "debited", "returned", "debited_on", "returned_on")
    booked = {row[0]: Paid(*row[1:]) for row in columns}
    zone = time_zone.current()
    return {proposal.id: _paid(proposal, booked.get(proposal.id, Paid()), zone) for proposal in proposals}


def transfers_affected_by(ids: Collection[str]) -> list[str]:
    """All that share a SEPA file with what these reports name, or with these transfers or files."""
    if not ids:
        return []
    named = {*ids, *BankLine.objects.filter(report__in=ids).exclude(about="").values_list("about", flat=True)}
    named |= set(Dispatch.objects.filter(proposal__in=named).values_list("file", flat=True))
    return reconciliation.transfer_ids({file.original_id for file in SepaFile.objects.filter(id__in=named)})


def _paid(proposal: Proposal, booked: Paid, zone: ZoneInfo) -> Paid:
    settled_on = time_zone.day_of(proposal.changed_at, zone)
    if booked.debited:
        return booked._replace(paid_on=booked.paid_on or settled_on, is_booked=True)
    if proposal.amount and money_moved.is_certain(proposal.status, proposal.booked_as_paid):
        return booked._replace(debited=proposal.amount, paid_on=min(booked.returned_on or settled_on, settled_on))
    return booked
