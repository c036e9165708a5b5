"""Reminds an agent's owner, and the administrators who can replace it, that its token expires soon."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.identity import agents, directory
from approvals.identity.models import ADMINISTRATOR, Agent, Token
from approvals.notifications.config import Settings
from approvals.notifications.models import Notice, Reason
from approvals.notifications.recipients import CHANNEL

_AGAIN_BEFORE = timedelta(days=2)


def enqueue_expiring(settings: Settings) -> None:
    known, now = directory.current(), timezone.now()
    notices = [
        Notice(
            recipient=recipient,
            proposal=token.id,
            reason=Reason.TOKEN,
            about="last" if token.ends_at - now <= _AGAIN_BEFORE else "first",
            noted_at=now,
        )
        for token in agents.expiring_tokens(known, now)
        for recipient in _recipients(settings, known, known.agents[token.agent_id])
    ]
    Notice.objects.bulk_create(notices, ignore_conflicts=True)


def still_expiring(notices: Iterable[Notice], now: datetime) -> list[tuple[Agent, Token]]:
    """Leaves out the tokens that were replaced or have ended since they were noted."""
    known, noted = directory.current(), {notice.proposal for notice in notices}
    return [(known.agents[token.agent_id], token) for token in agents.expiring_tokens(known, now) if token.id in noted]


def _recipients(settings: Settings, known: directory.Directory, agent: Agent) -> list[str]:
    people = [
        person.id
        for person in known.people.values()
        if settings.email and person.email and (person.id == agent.owner_id or ADMINISTRATOR in person.roles)
    ]
    return people + [
        CHANNEL + name
        for name, channel in settings.channels.items()
        if Reason.TOKEN in channel.tell and (not channel.roles or ADMINISTRATOR in channel.roles)
    ]
