"""Rows that carry authority are sealed with the console's secret, so SQL access alone cannot forge one."""

import hmac
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any, ClassVar

from django.db import models

from audit import alarms, keys


class Sealed(models.Model):
    """A seal leaves out each field that has its empty value, so a new field that starts empty breaks no stored seal.

    A field has one empty value, and any other is sealed. So no change of value goes unnoticed, not even null to 0.
    """

    seal = models.TextField(editable=False)

    class Meta:
        abstract = True

    unsealed: ClassVar[tuple[str, ...]] = ()  # fields that decide nothing
    # Fields that stored seals include even at a default of False, 0 or []. A new field never belongs here.
    sealed_at_default: ClassVar[tuple[str, ...]] = ()

    def save(self, **options: Any) -> None:
        self.reseal()
        super().save(**options)

    @property
    def subject(self) -> str:
        """What an alarm about this row is about."""
        return str(self.pk)

    def reseal(self) -> None:
        self.seal = self._expected_seal()

    def is_intact(self) -> bool:
        intact = hmac.compare_digest(self.seal.encode(), self._expected_seal().encode())
        if not intact:
            alarms.raise_alarm(self.subject, self._alarm())
        return intact

    def check_seal(self) -> None:
        if not self.is_intact():
            raise alarms.Tampered(self.subject, self._alarm())

    def _alarm(self) -> str:
        return f"a stored {self._meta.verbose_name} was changed outside the console"

    def _expected_seal(self) -> str:
        values = self.__dict__
        sealed = {
            name: value.timestamp() if isinstance(value, datetime) else value
            for name, empty in _sealed_fields(type(self))
            if (value := values[name]) != empty
        }
        return keys.mac("seal", self._meta.db_table, sealed)


@cache
def _sealed_fields(model: type[Sealed]) -> list[tuple[str, object]]:
    """The name and the empty value of each."""
    return [
        (field.attname, _empty_value(model, field))
        for field in model._meta.concrete_fields
        if field.attname not in ("seal", *model.unsealed)
    ]


def _empty_value(model: type[Sealed], field: models.Field[Any, Any]) -> object:
    if field.has_default() and field.attname not in model.sealed_at_default and not (default := field.get_default()):
        return default
    return None if field.null else ""


def intact[S: Sealed](rows: Iterable[S]) -> list[S]:
    """Leaves out, with an alarm, each row that was changed outside the console."""
    return [row for row in rows if row.is_intact()]
