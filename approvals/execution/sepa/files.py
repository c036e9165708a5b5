"""Gathers authorized transfers into a file, once, and hands that file out."""

import secrets

from django.db.models import QuerySet
from django.utils import timezone

from approvals import refusals
from approvals.actions import sepa
from approvals.actions.transfer import Transfer
from approvals.execution import handover, recheck
from approvals.execution.models import Dispatch, SepaFile
from approvals.execution.sepa import pain001
from approvals.identity import authority
from approvals.identity.models import TREASURER
from approvals.policy import store
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from audit.proof import kinds
from audit.proof.statuses import Status

MOST_IN_A_FILE = 5000


def waiting() -> QuerySet[Proposal]:
    ready = Proposal.objects.filter(status=Status.AUTHORIZED, executor=sepa.EXECUTOR, due_at__lte=timezone.now())
    return ready.order_by("due_at")


def require_treasurer(change: Change, actor: str) -> None:
    if TREASURER not in change.roster.person(actor).roles:
        raise refusals.Forbidden("wrong_role", "This takes the role treasurer.")


def gather(*, actor: str) -> SepaFile | None:
    """None if nothing could go. From here on the transfers count as sent."""
    queue = recheck.queue_of(sepa.EXECUTOR)
    consulted = recheck.consult(*queue, limit=MOST_IN_A_FILE)
    with Change() as change:
        require_treasurer(change, actor)
        taken = change.take(*queue, order="due_at", limit=MOST_IN_A_FILE)
        objections = handover.clear(change, taken, consulted)
        transfers = [proposal for proposal in taken if proposal.id not in objections]
        settings = store.in_force(change.version).settings.get(Transfer.name)
        if not transfers or not settings or not settings.account or not settings.account_holder:
            return None

        id, now = secrets.token_hex(16), change.now
        documents = [change.contents.json(each.fingerprint, of=each.id) for each in transfers]
        digest = change.keep(pain001.write(id, now, settings.account_holder, settings.account, documents))
        count, total = len(transfers), sum(each.amount or 0 for each in transfers)
        change.add(file := SepaFile(id=id, digest=digest, count=count, total=total, made_by=actor, made_at=now))
        change.record(kinds.FILE_MADE, actor=actor, subject=id, digest=digest, count=count)
        job = {"executor": sepa.EXECUTOR, "file": id, "step": Dispatch.Step.REPORT, "began_at": now, "not_after": now}
        handover.commit(change, [Dispatch(proposal_id=each.id, **job) for each in transfers])
        for each in transfers:
            change.move(each, kinds.GATHERED, actor=actor, fingerprint=each.fingerprint, file=id)
        return file


def download(id: str, *, actor: str, again: bool) -> bytes:
    """A bank may pay a file as often as it is given it, so a repeat has to be asked for as one, and is flagged."""
    with Change() as change:
        require_treasurer(change, actor)
        if not (file := SepaFile.objects.select_for_update().filter(id=id).first()):
            raise refusals.NotFound("not_found", "There is no such file.")
        file.check_seal()
        agents = Proposal.objects.filter(dispatch__file=id).values_list("proposer", flat=True).distinct()
        if any(map(change.roster.freeze_on, agents)) or not authority.is_sound(change.version):
            raise refusals.Conflict("on_hold", "Dispatch is frozen, so no file is handed out.", subject=id)
        if Proposal.objects.filter(dispatch__file=id, status__in=(Status.SUCCEEDED, Status.FAILED)).exists():
            detail = "Transfers in this file are settled already, so it must not go to the bank again."
            raise refusals.Conflict("settled", detail, subject=id)
        if file.downloads and not again:
            detail = "This file was downloaded before. Giving it to the bank twice may pay everything in it twice."
            raise refusals.Conflict("downloaded_before", detail, subject=id)
        file.downloads += 1
        file.save()
        kind = kinds.FILE_DOWNLOADED_AGAIN if file.downloads > 1 else kinds.FILE_DOWNLOADED
        change.record(kind, actor=actor, subject=id, download=file.downloads)
        return change.contents.raw(file.digest, of=id)
