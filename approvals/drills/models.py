from collections.abc import Collection
from typing import Any

from django.db import models
from django.dispatch import receiver

from approvals.proposals.models import Proposal
from approvals.proposals.signals import finding_drills
from audit.models import id_field


class Schedule(models.Model):
    """One row, while drills are on."""

    id = models.IntegerField(primary_key=True, default=1)
    a_month = models.IntegerField()
    next_at = models.DateTimeField()


class Drill(models.Model):
    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True, related_name="+")
    poses_as = id_field()  # the agent whose proposal it was made from
    original = id_field(db_index=True)  # that proposal, with which it is erased
    flaw = id_field()
    filed_at = models.DateTimeField()


@receiver(finding_drills)
def _made_from(proposals: Collection[str], **_: Any) -> list[str]:
    return list(Drill.objects.filter(original__in=proposals).values_list("proposal", flat=True))
