"""Away dates. They hold a person's messages back, and change nothing about what the person may sign.

A stand-in lasts no longer than the absence that they were named for.
"""

from datetime import date, datetime
from typing import Self
from zoneinfo import ZoneInfo

import pydantic

from approvals.control.base import stale_editor
from approvals.identity import people, time_zone
from approvals.identity.models import StandIn
from approvals.notifications.console_changes import EndStandIn
from approvals.notifications.models import Absence
from approvals.proposals.transaction import ProposalTransaction
from audit.proof import kinds


class Dates(pydantic.BaseModel):
    first_day: date
    last_day: date

    @pydantic.model_validator(mode="after")
    def _lie_ahead(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError("The last day cannot be before the first")
        if self.last_day < time_zone.today():
            raise ValueError("The last day has passed already")
        return self

    def cover(self, stand_in: StandIn) -> bool:
        return (
            people.start_of(self.first_day) <= stand_in.starts_at
            and people.last_day_before(stand_in.ends_at) <= self.last_day
        )


def upcoming(person: str) -> Absence | None:
    """Their away dates, unless those have passed."""
    return Absence.objects.filter(person=person, last_day__gte=time_zone.today()).first()


def version_of(absence: Absence | None) -> str:
    """What a form sends back as `based_on`, so that it cannot undo what was saved after it was drawn."""
    return f"{absence.first_day}/{absence.last_day}" if absence else "none"


def _refuse_if_stale(person: str, based_on: str) -> None:
    if based_on and based_on != version_of(upcoming(person)):
        raise stale_editor()


def start(dates: Dates, *, actor: str, based_on: str = "") -> None:
    with ProposalTransaction(changes_authority=True) as tx:
        _refuse_if_stale(actor, based_on)
        Absence.objects.update_or_create(person=actor, defaults=dates.model_dump())
        if any(each.absent_id == actor and not dates.cover(each) for each in tx.directory.stand_ins):
            EndStandIn(person=actor).apply(tx, actor=actor)
        tx.record(kinds.AWAY, actor=actor, subject=actor, **dates.model_dump(mode="json"))


def end(*, actor: str, based_on: str = "") -> None:
    with ProposalTransaction(changes_authority=True) as tx:
        _refuse_if_stale(actor, based_on)
        if any(each.absent_id == actor for each in tx.directory.stand_ins):
            EndStandIn(person=actor).apply(tx, actor=actor)
        if Absence.objects.filter(person=actor).delete()[0]:
            tx.record(kinds.BACK, actor=actor, subject=actor)


def at(now: datetime, zone: ZoneInfo | None = None) -> dict[str, date]:
    """Who is away, and until which day."""
    today = time_zone.day_of(now, zone or time_zone.current())
    away = Absence.objects.filter(first_day__lte=today, last_day__gte=today)
    return {absence.person: absence.last_day for absence in away}
