"""The name of a run, or of a profile's model, goes with the last proposal or run that had it."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from approvals.persona.models import Profile, Qualification, Run
from approvals.proposals.models import Proposal
from audit.content import ERASED
from audit.models import Erasure
from audit.seals import intact


def remaining_proposals() -> QuerySet[Proposal]:
    return Proposal.objects.exclude(Exists(Erasure.objects.filter(digest=OuterRef("fingerprint"))))


def orphaned_ids(column: str, proposals: Collection[str]) -> set[str]:
    """The runs or profiles of these proposals that no proposal which is left has."""
    named = set(Proposal.objects.filter(id__in=proposals).values_list(column, flat=True)) - {""}
    left = remaining_proposals().exclude(id__in=proposals).exclude(**{column: ""})
    return {id for id in named if not left.filter(**{column: id}).exists()}


def erase_run_names(ids: Collection[str], *, leaving_out: Collection[str]) -> None:
    """`leaving_out` are the proposals that are being erased with these runs."""
    runs = intact(Run.objects.select_for_update().filter(id__in=ids))
    for run in runs:
        run.name = ERASED
        run.save()
    proposals, other_runs = remaining_proposals().exclude(id__in=leaving_out), Run.objects.exclude(name=ERASED)
    _delete_profiles(
        {
            id
            for id in {id for run in runs for id in run.profiles if id}
            if not proposals.filter(profile=id).exists() and not other_runs.filter(profiles__contains=[id]).exists()
        }
    )


def erase_profiles(proposals: Collection[str], **_: Any) -> None:
    _delete_profiles(orphaned_ids("profile", proposals))


def _delete_profiles(ids: Collection[str]) -> None:
    Profile.objects.filter(id__in=ids).exclude(id__in=Qualification.objects.values("profile")).delete()
