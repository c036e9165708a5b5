"""The company's time zone, in which pay dates, budget periods, review dates, absences and figures count days."""

from datetime import UTC, date, datetime, time
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.utils import timezone

from approvals.identity import authority
from approvals.identity.models import TimeZoneSetting
from audit.proof import kinds

DEFAULT = ZoneInfo("UTC")


@cache
def names() -> list[str]:
    """Without those that mean something else on each machine, or nothing."""
    return sorted(available_timezones() - {"localtime", "Factory"})


@authority.VersionCache
def _stored(version: authority.Version) -> ZoneInfo | None:
    """None if its seal is broken."""
    if not (setting := TimeZoneSetting.objects.first()):
        return DEFAULT
    return ZoneInfo(setting.name) if setting.is_intact() else None


def at(version: authority.Version) -> ZoneInfo:
    return _stored(version) or DEFAULT


def is_intact(version: authority.Version) -> bool:
    return _stored(version) is not None


def current() -> ZoneInfo:
    return at(authority.version())


def save(tx: authority.AuthorityTransaction, zone: ZoneInfo, *, actor: str) -> None:
    """Payments and budgets have to follow it: see `approvals.control.time_zone`."""
    TimeZoneSetting(id=1, name=zone.key).save()
    tx.record(kinds.TIME_ZONE_SET, actor=actor, subject=kinds.CONSOLE, name=zone.key)


def day_of(moment: datetime, zone: ZoneInfo) -> date:
    return moment.astimezone(zone).date()


def today() -> date:
    return day_of(timezone.now(), current())


def start_of(day: date, zone: ZoneInfo) -> datetime:
    """In UTC, so that arithmetic on it is not bent by daylight saving. Where midnight is skipped, the hour after."""
    return datetime.combine(day, time(), zone).astimezone(UTC)
