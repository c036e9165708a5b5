"""Erases agents' proposals some days after they ended, once two people have set how many."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from approvals.identity import authority
from approvals.identity.authority import AuthorityTransaction
from approvals.oversight import holds
from approvals.oversight.erasure import proposals
from approvals.oversight.erasure.eraser import RETENTION, Eraser
from approvals.oversight.models import Retention
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.models import Alarm, Erasure
from audit.proof import kinds
from audit.proof.statuses import FINAL
from audit.seals import intact

_BATCH_SIZE = 50  # nothing else changes while a batch is erased


def days() -> int | None:
    return next((row.days for row in intact(Retention.objects.all())), None)


def describe(days: int | None) -> str:
    return f"erase proposals {days:,} days after they end" if days else "keep everything"


def set_days(tx: AuthorityTransaction, days: int | None, *, actor: str) -> None:
    if days:
        Retention(id=1, days=days).save()
    else:
        Retention.objects.all().delete()
    tx.record(kinds.RETENTION_SET, actor=actor, subject="retention", summary=describe(days), days=days)


def erase_expired() -> None:
    if not (kept_for := days()):
        return
    cutoff = timezone.now() - timedelta(days=kept_for)
    due = (
        Proposal.objects.filter(status__in=sorted(FINAL), changed_at__lt=cutoff)
        .exclude(executor=CONSOLE)
        .exclude(Exists(Erasure.objects.filter(digest=OuterRef("fingerprint"))))
        .exclude(Exists(Alarm.objects.filter(subject=OuterRef("id"))))
        .order_by("changed_at", "id")
    )
    batch = list(due[:_BATCH_SIZE])
    while batch:
        ids = {proposal.id for proposal in intact(batch)}
        if ids - holds.held(ids):
            with ProposalTransaction(changes_authority=True) as tx:
                if not authority.is_intact(tx.version) or days() != kept_for:
                    return
                free = ids - holds.held(ids)
                eraser = Eraser(tx)
                proposals.erase(eraser, free, until=cutoff)
                eraser.finish(actor=kinds.WORKER, ground=RETENTION)
        last = batch[-1]
        onward = due.filter(changed_at__gte=last.changed_at).exclude(changed_at=last.changed_at, id__lte=last.id)
        batch = list(onward[:_BATCH_SIZE])
