"""The name of a run, or of a profile's model, goes with the last proposal that had it."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef

from approvals.persona.models import Profile, Qualification, Run
from approvals.proposals.models import Proposal
from audit.content import ERASED
from audit.models import Erasure
from audit.seals import intact


def orphaned_ids(column: str, proposals: Collection[str]) -> set[str]:
    """The runs or profiles of these proposals that no proposal which is left has."""
    named = set(Proposal.objects.filter(id__in=proposals).values_list(column, flat=True)) - {""}
    is_erased = Exists(Erasure.objects.filter(digest=OuterRef("fingerprint")))
    left = Proposal.objects.exclude(id__in=proposals).exclude(is_erased).exclude(**{column: ""})
    return {id for id in named if not left.filter(**{column: id}).exists()}


def erase_names(proposals: Collection[str], **_: Any) -> None:
    for run in intact(Run.objects.select_for_update().filter(id__in=orphaned_ids("run", proposals))):
        run.name = ERASED
        run.save()
    unqualified = Profile.objects.exclude(id__in=Qualification.objects.values("profile"))
    unqualified.filter(id__in=orphaned_ids("profile", proposals)).delete()
