"""Alarms outlive the transaction that noticed the damage, which is usually rolled back."""

import logging
import threading

logger = logging.getLogger(__name__)


class Tampered(Exception):
    """Stored data was changed behind the console's back. Nothing may be done on the strength of it."""

    def __init__(self, subject: str, cause: str) -> None:
        super().__init__(cause)
        raise_alarm(subject, cause)


class _Noticed(threading.local):
    def __init__(self) -> None:
        self.alarms: set[tuple[str, str]] = set()


_noticed = _Noticed()


def raise_alarm(subject: str, cause: str) -> None:
    logger.error("Alarm about %s: %s", subject, cause)
    _noticed.alarms.add((subject, cause))


def take_pending() -> set[tuple[str, str]]:
    alarms, _noticed.alarms = _noticed.alarms, set()
    return alarms
