"""Sends each recipient one message for all that has gathered. A message that fails is tried again, later each time."""

import logging
import threading
from datetime import datetime, timedelta

from django import db
from django.utils import timezone

from approvals.core import text
from approvals.identity import directory
from approvals.notifications import absences, enqueue, messages, tokens, transports
from approvals.notifications.config import Settings
from approvals.notifications.models import Notice, Outlet
from approvals.notifications.recipients import CHANNEL
from audit import sql

logger = logging.getLogger(__name__)

_LEASE = timedelta(minutes=3)
_MAX_NOTICES = 5000  # in one message
_DUE = """
    SELECT recipient FROM notifications_notice n WHERE NOT done AND noted_at <= %s
    AND NOT EXISTS (SELECT FROM notifications_outlet o WHERE o.recipient = n.recipient AND free_at > %s) GROUP BY 1
"""
_TAKE = """
    INSERT INTO notifications_outlet AS o (recipient, free_at, failures, trouble) VALUES (%s, %s, 0, '')
    ON CONFLICT (recipient) DO UPDATE SET free_at = excluded.free_at WHERE o.free_at <= %s RETURNING failures
"""
_DONE = """
    UPDATE notifications_notice SET done = true WHERE recipient = %s AND NOT done
    AND (proposal, reason, about) IN (SELECT * FROM unnest(%s::text[], %s::text[], %s::text[]))
"""

_lanes: dict[str, threading.Thread] = {}


def start_due(settings: Settings) -> list[threading.Thread]:
    """Mail and each channel have a thread of their own, so one that hangs holds up no other."""
    now = timezone.now()
    due = {recipient for (recipient,) in sql.rows(_DUE, now - settings.gather_for, now)}
    by_lane: dict[str, list[str]] = {}
    for recipient in sorted(due and due - absences.at(now).keys()):
        by_lane.setdefault(recipient if recipient.startswith(CHANNEL) else "email", []).append(recipient)
    started = []
    for lane, recipients in by_lane.items():
        if lane not in _lanes or not _lanes[lane].is_alive():
            _lanes[lane] = threading.Thread(target=_drive, args=(settings, recipients), daemon=True)
            _lanes[lane].start()
            started.append(_lanes[lane])
    return started


def _drive(settings: Settings, recipients: list[str]) -> None:
    try:
        for recipient in recipients:
            now = timezone.now()
            for (failures,) in sql.rows(_TAKE, recipient, now + _LEASE, now):
                _send(settings, recipient, failures, now)
    except Exception:
        logger.exception("Sending notifications failed")
    finally:
        db.connection.close()


def _send(settings: Settings, recipient: str, failures: int, now: datetime) -> None:
    outlet = Outlet.objects.filter(recipient=recipient)
    notices = list(Notice.objects.filter(recipient=recipient, done=False).order_by("noted_at")[:_MAX_NOTICES])
    standings = enqueue.load({notice.proposal for notice in notices})
    news = [
        (notice.reason, standings[notice.proposal].proposal)
        for notice in notices
        if enqueue.is_still_relevant(notice, standings.get(notice.proposal), settings, now)
    ]
    expiring = tokens.still_expiring(notices, now)
    has_news = bool(news or expiring)
    channel = settings.channels.get(recipient.removeprefix(CHANNEL)) if recipient.startswith(CHANNEL) else None
    person = directory.current().people.get(recipient)
    try:
        if has_news and channel:
            transports.send_to_channel(channel, messages.compose(news, expiring, details=channel.details))
        elif has_news and settings.email and person and person.roles and person.email:
            message = messages.compose(news, expiring, details=settings.email.details)
            transports.send_email(settings.email, person.email, message)
        else:
            has_news = False
    except transports.NotSent as error:
        trouble = text.one_line(str(error), 300)
        logger.warning("A notification for %s was not sent. %s", recipient, trouble)
        pause = timedelta(seconds=min(30 * 2 ** min(failures, 10), 3600))
        outlet.update(free_at=timezone.now() + pause, failures=failures + 1, trouble=trouble)
        return
    sql.rows(_DONE, recipient, *([getattr(each, key) for each in notices] for key in ("proposal", "reason", "about")))
    if has_news:
        outlet.update(free_at=now + settings.at_most_every, sent_at=now, failures=0, trouble="")
    else:
        outlet.update(free_at=now)
