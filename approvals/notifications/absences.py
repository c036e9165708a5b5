"""Away dates. They hold a person's messages back, and change nothing about what the person may sign."""

from datetime import date, datetime
from typing import Self

import pydantic

from approvals.identity import time_zone
from approvals.notifications.models import Absence
from audit.log import Transaction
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


def start(dates: Dates, *, actor: str) -> None:
    with Transaction() as tx:
        Absence.objects.update_or_create(person=actor, defaults=dates.model_dump())
        tx.record(kinds.AWAY, actor=actor, subject=actor, **dates.model_dump(mode="json"))


def end(*, actor: str) -> None:
    with Transaction() as tx:
        if Absence.objects.filter(person=actor).delete()[0]:
            tx.record(kinds.BACK, actor=actor, subject=actor)


def at(now: datetime) -> dict[str, date]:
    """Who is away, and until which day."""
    today = time_zone.day_of(now, time_zone.current())
    away = Absence.objects.filter(first_day__lte=today, last_day__gte=today)
    return {absence.person: absence.last_day for absence in away}
