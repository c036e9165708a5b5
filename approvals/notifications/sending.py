"""Sends each recipient one message for all that has gathered. A message that fails is tried again, later each time."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.core import text
from approvals.identity import directory
from approvals.notifications import absences, config, enqueue, messages, queries, token_reminders, transports
from approvals.notifications.config import Settings
from approvals.notifications.models import Notice, Outlet, Reason
from approvals.notifications.recipients import CHANNEL
from audit import timeline
from audit.models import Entry

logger = logging.getLogger(__name__)

_LEASE = timedelta(minutes=3)
_MAX_NOTICES = 5000  # in one message
_EMAIL = "email"


def due_transports() -> list[str]:
    """Mail and each channel get a task of their own, so one that hangs holds up no other."""
    settings = config.load_if_valid()
    return list(_due_recipients(settings)) if settings else []


def send_due(transport: str) -> None:
    if not (settings := config.load_if_valid()):
        return
    for recipient in _due_recipients(settings).get(transport, []):
        now = timezone.now()
        failures = queries.lease_outlet(recipient, now, until=now + _LEASE)
        if failures is not None:
            _send(settings, recipient, failures, now)


def _due_recipients(settings: Settings) -> dict[str, list[str]]:
    """By transport."""
    now = timezone.now()
    by_transport: dict[str, list[str]] = {}
    usual = queries.due_recipients(
        now, noted_before=now - settings.gather_for, sent_before=now - settings.at_most_every, urgent=False
    )
    pause = min(settings.urgent_every, settings.at_most_every)
    if due := usual | queries.due_recipients(now, noted_before=now, sent_before=now - pause, urgent=True):
        for recipient in sorted(due - absences.at(now).keys()):
            by_transport.setdefault(recipient if recipient.startswith(CHANNEL) else _EMAIL, []).append(recipient)
    return by_transport


def _notes_of(notices: list[Notice]) -> list[messages.Note]:
    """Oldest first. They are read from the log now, so that one that has been erased is not sent."""
    leaves = [int(notice.about) for notice in notices if notice.reason == Reason.NOTE]
    events = timeline.events_of(Entry.objects.filter(leaf__index__in=leaves).order_by("id")) if leaves else []
    name_of = directory.current().name_of
    return [messages.Note(event.subject, name_of(event.actor), event.body["note"]) for event in events if event.body]


def _send(settings: Settings, recipient: str, failures: int, now: datetime) -> None:
    outlet = Outlet.objects.filter(recipient=recipient)
    notices = list(Notice.objects.filter(recipient=recipient, done=False).order_by("noted_at")[:_MAX_NOTICES])
    states = enqueue.load_states({notice.proposal for notice in notices})
    relevant = [each for each in notices if enqueue.is_still_relevant(each, states.get(each.proposal), settings, now)]
    news = [(notice.reason, states[notice.proposal].proposal) for notice in relevant]
    notes = _notes_of(relevant)
    expiring = token_reminders.still_expiring(notices, now)
    has_news = bool(news or expiring)
    channel = settings.channels.get(recipient.removeprefix(CHANNEL)) if recipient.startswith(CHANNEL) else None
    person = directory.current().people.get(recipient)
    try:
        if has_news and channel:
            transports.send_to_channel(channel, messages.compose(news, expiring, notes, details=channel.details))
        elif has_news and settings.email and person and person.roles and person.email:
            message = messages.compose(news, expiring, notes, details=settings.email.details)
            transports.send_email(settings.email, person.email, message)
        else:
            has_news = False
    except transports.NotSent as error:
        trouble = text.one_line(str(error), 300)
        logger.warning("A notification for %s was not sent. %s", recipient, trouble)
        pause = timedelta(seconds=min(30 * 2 ** min(failures, 10), 3600))
        outlet.update(free_at=timezone.now() + pause, failures=failures + 1, trouble=trouble)
        return
    queries.mark_done(recipient, notices)
    if has_news:
        outlet.update(free_at=now, sent_at=now, failures=0, trouble="")
    else:
        outlet.update(free_at=now)
