"""Brings what an earlier release knew of bookings, contradictions and invoices into today's tables."""

from contextlib import suppress

from approvals import actions
from approvals.execution import contradictions, corrections, jobs, restore
from approvals.execution.models import BankReport, Contradiction, Dispatch, UnkeyedPayment
from approvals.execution.sepa import uploads
from approvals.policy import duplicates
from approvals.proposals.queries import lock_proposals
from approvals.proposals.transaction import ProposalTransaction
from audit import timeline
from audit.alarms import Tampered
from audit.content import ERASED, Erased
from audit.models import Entry
from audit.proof import kinds
from audit.seals import intact

_BATCH_SIZE = 1000


def catch_up() -> None:
    """It waits while a restore is yet to be dealt with, as until then every proposal may look tampered with."""
    listed = Contradiction.objects.values("about")
    logged = Entry.objects.filter(kind=kinds.CONTRADICTED.name).exclude(subject__in=listed).values("subject")
    ids = list(Dispatch.objects.filter(proposal__in=logged, file="").values_list("pk", flat=True))
    is_behind = ids or BankReport.objects.filter(is_booked=False).exists() or UnkeyedPayment.objects.exists()
    if is_behind and not restore.is_undetected():
        _add_invoice_keys()
        uploads.book_stored_reports()
        _list_contradictions(ids)


def _add_invoice_keys() -> None:
    while ids := list(UnkeyedPayment.objects.values_list("proposal", flat=True)[:_BATCH_SIZE]):
        with ProposalTransaction() as tx:
            payments = [each for each in intact(lock_proposals(ids)) if each.payee_account and not each.is_drill]
            tx.contents.fetch(each.fingerprint for each in payments)
            for proposal in payments:
                with suppress(Erased, Tampered):  # the second has raised its alarm
                    payment = actions.payment_of(tx.contents.json(proposal.fingerprint, of=proposal.id))
                    if payment and (key := duplicates.invoice_key(payment)):
                        tx.edit(proposal, invoice_key=key)
            UnkeyedPayment.objects.filter(proposal__in=ids).delete()


def _list_contradictions(ids: list[str]) -> None:
    """Those of targets other than SEPA, each of which was an answer opposite to a final status."""
    with ProposalTransaction() as tx, jobs.lock(ids) as found:
        for proposal, _ in found:
            [event] = timeline.for_subject(proposal.id, 1, named=[kinds.CONTRADICTED.name])
            contradictions.record(tx, proposal.id, "target", event.body["detail"] if event.body else ERASED)
        corrections.record_payments(tx, [(proposal, True) for proposal, _ in found])
