"""Erases agents' proposals some days after they ended, once two people have set how many."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from approvals.identity import authority
from approvals.identity.authority import Amendment
from approvals.oversight import erasure, holds, shredder
from approvals.oversight.models import Retention
from approvals.proposals.change import Change
from approvals.proposals.models import CONSOLE, Proposal
from audit.models import Alarm, Erasure
from audit.proof import kinds
from audit.proof.statuses import FINAL
from audit.seals import intact

_AT_ONCE = 50  # nothing else changes while a batch is erased


def days() -> int | None:
    return next((row.days for row in intact(Retention.objects.all())), None)


def describe(days: int | None) -> str:
    return f"erase proposals {days:,} days after they end" if days else "keep everything"


def set_days(log: Amendment, days: int | None, *, actor: str) -> None:
    if days:
        Retention(id=1, days=days).save()
    else:
        Retention.objects.all().delete()
    log.record(kinds.RETENTION_SET, actor=actor, subject="retention", summary=describe(days), days=days)


def sweep() -> None:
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
    batch = list(due[:_AT_ONCE])
    while batch:
        ids = {proposal.id for proposal in intact(batch)}
        if ids - holds.held(ids):
            with Change(amends=True) as change:
                if not authority.is_sound(change.version) or days() != kept_for:
                    return
                free = ids - holds.held(ids)
                shred = shredder.Shredder(change)
                erasure.erase(shred, free, until=cutoff)
                shred.finish(actor=kinds.WORKER, ground=shredder.RETENTION)
        last = batch[-1]
        onward = due.filter(changed_at__gte=last.changed_at).exclude(changed_at=last.changed_at, id__lte=last.id)
        batch = list(onward[:_AT_ONCE])
