"""Recovers a file that was lost or refused: reviewers give it up, and its transfers go into a new one."""

from django.db.models import Q, QuerySet

from approvals.core import exceptions
from approvals.execution import jobs, journal, outcomes, queries, recheck
from approvals.execution.executors.base import Answer, Outcome
from approvals.execution.jobs import Job
from approvals.execution.models import BankStatus, Booking, SepaFile
from approvals.execution.sepa import files, reconciliation, selection
from approvals.execution.sepa.files import Download
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit import sql
from audit.proof import kinds
from audit.proof.statuses import FINAL


def open_transfers(file: SepaFile) -> QuerySet[Proposal]:
    return files.transfers_in(file).exclude(status__in=FINAL)


def statuses_of(file: SepaFile) -> list[BankStatus]:
    """What the bank has said of the file as a whole, and of its open transfers."""
    about = Q(about=file.id) | Q(about__in=open_transfers(file).values("id"))
    return list(BankStatus.objects.filter(about, sent_in=file.id))


def why_not_replaceable(file: SepaFile) -> str:
    """Empty if nothing shows that the bank has paid the file, or is going to."""
    transfers = open_transfers(file)
    if not transfers.exists():
        return "No transfer in this file is open."
    if Booking.objects.filter(Q(about=file.id) | Q(about__in=transfers.values("id"))).exists():
        return "The bank has booked money for this file or for an open transfer in it."
    if reconciliation.is_with_the_bank(statuses_of(file)):
        return "The bank has accepted this file. Upload its rejection first, if there is one."
    if queries.sent_before_restore(transfers.values_list("id", flat=True)):
        return "Its transfers went to the bank again before the database was restored."
    return ""


def give_up(tx: ProposalTransaction, id: str, *, actor: str, decision: str) -> None:
    with reconciliation.lock(tx, id) as locked:
        locked.files[id].given_up_at = tx.now
        locked.set_kept_open(id, is_kept_open=False)
        tx.record(kinds.FILE_GIVEN_UP, actor=actor, subject=id, decision=decision)
        locked.run(actor=kinds.CONSOLE)


def let_fail(id: str, *, actor: str) -> None:
    """Ends the wait for a replacement. It takes no signature, as the bank itself has refused the file."""
    with ProposalTransaction() as tx:
        files.require_treasurer(tx.directory, actor)
        with reconciliation.lock(tx, files.get(id).id) as locked:
            if not locked.files[id].is_kept_open:
                raise exceptions.Conflict("not_kept_open", "This file is not being kept open.", subject=id)
            locked.set_kept_open(id, is_kept_open=False)
            locked.run(actor=actor)


def create_replacement(id: str, *, actor: str, digest: str) -> Download:
    """`digest` is of the transfers that the page showed. One whose authority has lapsed fails, and is named."""
    ids = list(open_transfers(files.get(id)).values_list("id", flat=True))
    fetched_facts = recheck.fetch_facts(lambda: queries.read_proposals(ids))
    with ProposalTransaction() as tx:
        files.require_treasurer(tx.directory, actor)
        sql.lock(files.LOCK)
        if made := files.made_already(tx, digest, actor=actor):
            return made
        with jobs.lock(ids) as locked:
            (file := files.get(id)).check_seal()
            if why := why_not_replaceable(file) if file.given_up_at else "Two reviewers have to give it up first.":
                raise exceptions.Conflict("not_replaceable", why, subject=id)
            found = {job.proposal.id: job for job in locked if job.dispatch.file == id and not job.proposal.is_final}
            transfers = [found[each].proposal for each in ids if each in found]
            failures = recheck.Recheck(tx, transfers, fetched_facts).failures
            if not failures and selection.digest_of(transfers, replacing=id) == digest:
                made = files.write(tx, transfers, actor=actor, replacing=file)
                _move(tx, list(found.values()), made.id, actor=actor)
                return made
            for each, failure in failures.items():
                if failure.kind:  # any other, such as a freeze, may pass
                    answer = Answer(
                        Outcome.FAILED, f"Its file was given up, and it may not go out again. {failure.cause}"
                    )
                    outcomes.settle(tx, *found[each], answer, actor=kinds.CONSOLE)
    why = files.describe(transfers, failures) or "A transfer has been settled since."
    raise exceptions.Conflict("selection_changed", f"{files.CHANGED} {why} Look at the list again.", subject=id)


def _move(tx: ProposalTransaction, moved: list[Job], file: str, *, actor: str) -> None:
    for proposal, dispatch in moved:
        dispatch.file, dispatch.received, dispatch.news = file, False, ""
        dispatch.attempts += 1
        tx.edit(proposal, cause="It is in a new SEPA file, as its own was lost or refused.")
        tx.record(kinds.MOVED_TO_FILE, actor=actor, subject=proposal.id, fingerprint=proposal.fingerprint, file=file)
    journal.write_on_commit([job.dispatch for job in moved])
