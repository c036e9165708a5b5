"""Rebuilds the running totals, and the record of when each proposal last moved, from proposals and the log."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import batched

import orjson
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.execution import lost_payments
from approvals.identity import authority
from approvals.identity.models import Agent
from approvals.persona import costs
from approvals.persona.models import Run, Stop
from approvals.proposals import last_moves, total_seals, totals
from approvals.proposals.models import Proposal, Total, TotalSeal
from approvals.proposals.total_seals import Part
from audit.content import Contents
from audit.models import Alarm, Entry
from audit.proof import kinds
from audit.proof.statuses import UNSENT

_BATCH_SIZE = 2000
_DAY = timedelta(hours=24)
_SUBMISSIONS = (kinds.SUBMITTED.name, kinds.REVISED.name)


def was_never_sealed() -> bool:
    """As after an upgrade that was cut short. SQL cannot bring this about, as the state store remembers seals."""
    return not total_seals.saved_versions().exists() and not TotalSeal.objects.exists()


@transaction.atomic
def after_upgrade() -> None:
    """Counts payments as this release does, and seals the totals of a database that had no seals for them."""
    if not Proposal.objects.exists() and not Total.objects.exists():
        return
    authority.lock(exclusive=True)
    if total_seals.saved_versions().exists():  # this state store had seals before, so unsealed totals cannot be trusted
        rebuild()
        return
    now = timezone.now()
    _recount_proposals(now)
    for kind in totals.KEPT:
        Total.objects.filter(key__startswith=f"{kind} ", bucket__lt=now - totals.KEPT[kind]).delete()
    _seal_totals_and_note_moves()


def after_restore() -> None:
    """Takes the proposals as the backup has them. Hold authority exclusively."""
    last_moves.forget()
    Alarm.objects.filter(cause=last_moves.PUT_BACK).delete()
    rebuild()


def rebuild() -> list[str]:
    """Hold authority exclusively. Returns the ids of proposals that were tampered with, which count as they are."""
    now = timezone.now()
    _rebuild_agent_counts(now)
    altered = _recount_proposals(now)
    _seal_totals_and_note_moves()
    Alarm.objects.filter(cause=total_seals.CHANGED).delete()
    return altered


def counted_payments(now: datetime) -> Iterator[Proposal]:
    """All that budgets still hold, less any whose seal is broken."""
    funded = _counted(now).filter(amount__isnull=False, funded_at__isnull=False)
    yield from (proposal for proposal in funded.iterator(_BATCH_SIZE) if proposal.is_intact())
    yield from lost_payments.as_proposals()


def _counted(now: datetime) -> QuerySet[Proposal]:
    return Proposal.objects.filter(Q(status__in=UNSENT) | Q(sent_at__gte=now - totals.KEPT["funds"]))


def _recount_proposals(now: datetime) -> list[str]:
    Total.objects.filter(key__regex=f"^({'|'.join(totals.OF_PROPOSALS)}) ").delete()
    altered = []
    for proposals in batched(_counted(now).iterator(_BATCH_SIZE), _BATCH_SIZE, strict=False):
        altered += last_moves.outdated(proposals)
        sums = totals.Totals()
        for proposal in proposals:
            sums.count(proposal, +1)
            seal = proposal.seal
            proposal.reseal()
            if proposal.seal != seal:
                altered.append(proposal.id)
        _store(sums, now)
    sums = totals.Totals()
    for lost in lost_payments.as_proposals():
        sums.count(lost, +1)
    _store(sums, now)
    return altered


def _store(sums: totals.Totals, now: datetime) -> None:
    total_seals.add_without_sealing(
        {
            key: [part for part in parts if part.bucket >= (now - totals.KEPT[kind]).timestamp()]
            for key, parts in sums.changes().items()
            if (kind := totals.kind_of(key)) in totals.OF_PROPOSALS
        }
    )


def _seal_totals_and_note_moves() -> None:
    sealed = Total.objects.filter(key__regex=f"^({'|'.join(totals.KEPT)}) ")
    total_seals.reseal(sealed.values_list("key", flat=True).distinct().iterator(_BATCH_SIZE))
    last_moves.note_all()


def _rebuild_agent_counts(now: datetime) -> None:
    """Totals that do not follow from proposals. Intact ones are kept; others are estimated from the log, upwards."""
    for agent in Agent.objects.values_list("id", flat=True):
        counts = {
            totals.requests_key(agent): _count_entries(agent, _SUBMISSIONS, now),
            totals.work_key(agent, Stop.Measure.PROPOSALS): _count_entries(agent, _SUBMISSIONS, now),
            totals.work_key(agent, Stop.Measure.STEPS): _count_entries(agent, (kinds.STEP_TAKEN.name,), now),
            totals.work_key(agent, Stop.Measure.COST): _costs(agent, now),
            totals.work_key(agent, Stop.Measure.SECONDS): _seconds(agent, now),
            totals.unseen_samples_key(agent): iter([(now, 1)]),  # so a person sees all that it proposes, for a day
        }
        for stored in total_seals.read(counts):
            if not stored.is_intact:
                by_minute: Counter[int] = Counter()
                for moment, units in counts[stored.key]:
                    by_minute[int(totals.minute_of(moment).timestamp())] += units
                Total.objects.filter(key=stored.key).delete()
                total_seals.add_without_sealing({stored.key: [Part("", *each) for each in by_minute.items()]})


def _count_entries(agent: str, named: tuple[str, ...], now: datetime) -> Iterator[tuple[datetime, int]]:
    found = Entry.objects.filter(actor=agent, kind__in=named, time__gte=now - _DAY)
    for time in found.values_list("time", flat=True).iterator(_BATCH_SIZE):
        yield time, 1


def _costs(agent: str, now: datetime) -> Iterator[tuple[datetime, int]]:
    steps = Entry.objects.filter(actor=agent, kind=kinds.STEP_TAKEN.name, time__gte=now - _DAY)
    for batch in batched(steps.values_list("time", "raw").iterator(100), 100, strict=False):
        times = {orjson.loads(raw)["body"]: time for time, raw in batch}
        contents = Contents()
        contents.fetch(times)
        for digest in contents.found:
            yield times[digest], costs.to_millionths(contents.json(digest, of=agent)["cost"] or 0)


def _seconds(agent: str, now: datetime) -> Iterator[tuple[datetime, int]]:
    for run in Run.objects.filter(agent=agent, active_at__gte=now - _DAY).iterator():
        yield run.active_at, int((run.active_at - run.began_at).total_seconds())
