"""Erases agents' proposals and runs some days after they ended, once two people have set how many."""

from datetime import datetime, timedelta
from itertools import batched

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from approvals.identity import authority
from approvals.identity.authority import AuthorityTransaction
from approvals.oversight import holds
from approvals.oversight.erasure import proposals, runs
from approvals.oversight.erasure.eraser import RETENTION, Eraser
from approvals.oversight.models import Retention
from approvals.permissions.models import Permission
from approvals.proposals.models import CONSOLE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.content import Contents
from audit.models import Alarm, Erasure
from audit.proof import kinds
from audit.proof.statuses import FINAL
from audit.proof.targets import PERMISSION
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
    if kept_for := days():
        cutoff = timezone.now() - timedelta(days=kept_for)
        _erase_proposals(kept_for, cutoff)
        _erase_runs(kept_for, cutoff)


def _still_applies(tx: ProposalTransaction, kept_for: int) -> bool:
    return authority.is_intact(tx.version) and days() == kept_for


def _erase_proposals(kept_for: int, cutoff: datetime) -> None:
    ended_permissions = Permission.objects.filter(ends_at__lt=cutoff).values("id")
    due = (
        Proposal.objects.filter(status__in=sorted(FINAL), changed_at__lt=cutoff)
        .filter(~Q(executor=CONSOLE) | Q(id__in=ended_permissions) | Q(action=PERMISSION, sent_at=None))
        .exclude(Exists(Erasure.objects.filter(digest=OuterRef("fingerprint"))))
        .exclude(Exists(Alarm.objects.filter(subject=OuterRef("id"))))
        .order_by("changed_at", "id")
    )
    batch = list(due[:_BATCH_SIZE])
    while batch:
        ids = {proposal.id for proposal in intact(batch)}
        if proposals.not_held(Contents(), ids):
            with ProposalTransaction(changes_authority=True) as tx:
                if not _still_applies(tx, kept_for):
                    return
                free = proposals.not_held(tx.contents, ids)
                eraser = Eraser(tx)
                proposals.erase(eraser, free, until=cutoff)
                eraser.finish(actor=kinds.WORKER, ground=RETENTION)
        last = batch[-1]
        onward = due.filter(changed_at__gte=last.changed_at).exclude(changed_at=last.changed_at, id__lte=last.id)
        batch = list(onward[:_BATCH_SIZE])


def _erase_runs(kept_for: int, cutoff: datetime) -> None:
    due = runs.without_proposals(idle_since=cutoff)
    held = holds.held(due.values_list("agent", flat=True).distinct())
    for ids in batched(due.exclude(agent__in=held).values_list("id", flat=True), _BATCH_SIZE, strict=False):
        with ProposalTransaction(changes_authority=True) as tx:
            if not _still_applies(tx, kept_for):
                return
            batch = intact(due.filter(id__in=ids))
            held = holds.held(run.agent for run in batch)
            eraser = Eraser(tx)
            runs.erase(eraser, [run.id for run in batch if run.agent not in held])
            eraser.finish(actor=kinds.WORKER, ground=RETENTION)
