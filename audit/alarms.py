"""Alarms outlive the transaction that noticed the damage, which is usually rolled back."""

import logging
import threading

logger = logging.getLogger(__name__)


class Tampered(Exception):
    """Stored data was changed behind the console's back. Nothing may be done on the strength of it."""

    def __init__(self, subject: str, cause: str) -> None:
        super().__init__(cause)
        raise_alarm(subject, cause)


class _Pending(threading.local):
    def __init__(self) -> None:
        self.alarms: set[tuple[str, str]] = set()


_pending = _Pending()


def raise_alarm(subject: str, cause: str) -> None:
    logger.error("Alarm about %s: %s", subject, cause)
    _pending.alarms.add((subject, cause))


def take_pending() -> set[tuple[str, str]]:
    alarms, _pending.alarms = _pending.alarms, set()
    return alarms
