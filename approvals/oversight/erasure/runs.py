"""Erases the steps of agents' runs."""

from collections.abc import Collection
from datetime import datetime

import orjson
from django.db.models import Exists, OuterRef, QuerySet, Subquery

from approvals.oversight.erasure.eraser import Eraser
from approvals.persona import erasure
from approvals.persona.models import Run
from audit.models import Entry
from audit.proof import formats, kinds


def erase(eraser: Eraser, ids: Collection[str]) -> None:
    for raw in Entry.objects.filter(subject__in=ids).exclude(kind=kinds.ERASED.name).values_list("raw", flat=True):
        step = orjson.loads(raw)
        eraser.add(step["body"], formats.BODY, about=step["subject"])
    erasure.erase_run_names(ids, leaving_out=eraser.proposals)


def without_proposals(*, idle_since: datetime) -> QuerySet[Run]:
    """The runs that have steps to erase, and no proposal that those would go with."""
    entries = Entry.objects.filter(subject=OuterRef("id"), kind__in=[kinds.STEP_TAKEN.name, kinds.ERASED.name])
    return (
        Run.objects.filter(active_at__lt=idle_since)
        .alias(last_entry=Subquery(entries.order_by("-id").values("kind")[:1]))
        .filter(last_entry=kinds.STEP_TAKEN.name)
        .exclude(Exists(erasure.remaining_proposals().exclude(run="").filter(run=OuterRef("id"))))
    )
