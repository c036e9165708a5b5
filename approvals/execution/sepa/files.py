"""Puts authorized transfers in a file and downloads it, in one step: until then each can be stopped."""

import secrets
from collections.abc import Collection
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from approvals.actions import sepa
from approvals.core import exceptions
from approvals.execution import authorization, jobs, journal, queries, recheck
from approvals.execution.models import BankLine, Dispatch, SepaFile
from approvals.execution.sepa import pain001
from approvals.identity.directory import Directory
from approvals.identity.models import TREASURER
from approvals.policy import store
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds
from audit.proof.statuses import Status

MAX_TRANSFERS = 5000


def ready_transfers() -> QuerySet[Proposal]:
    ready = Proposal.objects.filter(status=Status.AUTHORIZED, executor=sepa.EXECUTOR, due_at__lte=timezone.now())
    return ready.order_by("due_at")


def require_treasurer(directory: Directory, actor: str) -> None:
    if TREASURER not in directory.person(actor).roles:
        raise exceptions.Forbidden("wrong_role", "This takes the role treasurer.")


def create_file(*, actor: str) -> tuple[str, bytes] | None:
    """The file's id and bytes, or None if nothing could go. From here on the transfers count as sent."""
    fetched_facts = recheck.fetch_facts(lambda: queries.ready_to_send(sepa.EXECUTOR, MAX_TRANSFERS))
    with ProposalTransaction() as tx:
        require_treasurer(tx.directory, actor)
        taken = queries.lock_ready_to_send(tx, sepa.EXECUTOR, MAX_TRANSFERS)
        failures = authorization.authorize_dispatch(tx, taken, fetched_facts)
        transfers = [proposal for proposal in taken if proposal.id not in failures]
        if not transfers:
            return None
        account = transfers[0].account  # a file debits one account, and the others' transfers wait for the next
        transfers = [proposal for proposal in transfers if proposal.account == account]

        id, now = secrets.token_hex(16), tx.now
        documents = [tx.contents.json(each.fingerprint, of=each.id) for each in transfers]
        raw = pain001.write(id, now, store.in_force(tx.version).sepa_holders[account], account, documents)
        digest = tx.store(raw)
        count, total = len(transfers), sum(each.amount or 0 for each in transfers)
        tx.add(SepaFile(id=id, digest=digest, count=count, total=total, made_by=actor, made_at=now))
        tx.record(kinds.FILE_MADE, actor=actor, subject=id, digest=digest, count=count)
        in_file = partial(Dispatch, executor=sepa.EXECUTOR, file=id, step=Dispatch.Step.REPORT, began_at=now)
        authorization.add_dispatches(tx, [in_file(proposal_id=each.id, not_after=now) for each in transfers])
        for each in transfers:
            tx.move(each, kinds.PUT_IN_FILE, actor=actor, fingerprint=each.fingerprint, file=id)
        tx.record(kinds.FILE_DOWNLOADED, actor=actor, subject=id, download=1)
        return id, raw


def bank_has_seen(id: str, transfers: Collection[jobs.Job]) -> bool:
    reported = BankLine.objects.filter(about__in=[id, *(job.proposal.id for job in transfers)]).exists()
    return reported or any(job.proposal.is_final or job.dispatch.received for job in transfers)


def download_again(id: str, *, actor: str) -> bytes:
    """For a file that was lost on its way. A bank may pay a file as often as it is given it, so this is flagged."""
    ids = list(Dispatch.objects.filter(file=id).exclude(file="").values_list("pk", flat=True))
    fetched_facts = recheck.fetch_facts(lambda: queries.read_proposals(ids))
    with ProposalTransaction() as tx, jobs.lock(ids) as found:
        require_treasurer(tx.directory, actor)
        if not (file := SepaFile.objects.filter(id=id).first()):
            raise exceptions.NotFound("not_found", "There is no such file.")
        file.check_seal()
        if len(found) < file.count or bank_has_seen(id, found):
            detail = "The bank has reported on this file, or part of it is settled, so it must not go there again."
            raise exceptions.Conflict("settled", detail, subject=id)
        if failures := recheck.Recheck(tx, [job.proposal for job in found], fetched_facts).failures:
            detail = f"A transfer in it may no longer go out. {next(iter(failures.values())).cause}"
            raise exceptions.Conflict("on_hold", detail, subject=id)
        file.downloads += 1
        file.save()
        for job in found:
            job.dispatch.attempts += 1
        journal.write_on_commit([job.dispatch for job in found])
        tx.record(kinds.FILE_DOWNLOADED_AGAIN, actor=actor, subject=id, download=file.downloads)
        return tx.contents.raw(file.digest, of=id)
