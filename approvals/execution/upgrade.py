"""Brings what an earlier release knew of bookings and contradictions into their tables."""

from approvals.execution import contradictions, corrections, jobs, restore
from approvals.execution.models import BankReport, Contradiction, Dispatch
from approvals.execution.sepa import uploads
from approvals.proposals.transaction import ProposalTransaction
from audit import timeline
from audit.content import ERASED
from audit.models import Entry
from audit.proof import kinds


def catch_up() -> None:
    """It waits while a restore is yet to be dealt with, as until then every proposal may look tampered with."""
    listed = Contradiction.objects.values("about")
    logged = Entry.objects.filter(kind=kinds.CONTRADICTED.name).exclude(subject__in=listed).values("subject")
    ids = list(Dispatch.objects.filter(proposal__in=logged, file="").values_list("pk", flat=True))
    if (ids or BankReport.objects.filter(is_booked=False).exists()) and not restore.is_undetected():
        uploads.book_stored_reports()
        _list_contradictions(ids)


def _list_contradictions(ids: list[str]) -> None:
    """Those of targets other than SEPA, each of which was an answer opposite to a final status."""
    with ProposalTransaction() as tx, jobs.lock(ids) as found:
        for proposal, _ in found:
            [event] = timeline.for_subject(proposal.id, 1, named=[kinds.CONTRADICTED.name])
            contradictions.record(tx, proposal.id, "target", event.body["detail"] if event.body else ERASED)
        corrections.record_payments(tx, [(proposal, True) for proposal, _ in found])
