"""Hands a message to a mail server, or to apprise. An error's message never holds an address's secrets."""

import logging
import smtplib
from typing import TYPE_CHECKING

from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from approvals.notifications.config import Channel, Email
from approvals.notifications.messages import Message

if TYPE_CHECKING:
    from apprise import Apprise

_TIMEOUT_SECONDS = 15


class NotSent(Exception):
    pass


def send_email(server: Email, address: str, message: Message) -> None:
    # Not in settings.MAILERS: the server is in notifications.yaml, which may change while the worker runs.
    mailer = EmailBackend(
        alias="notifications",
        host=server.host,
        port=server.port,
        username=server.user,
        password=server.password,
        use_tls=server.security == "starttls",
        use_ssl=server.security == "tls",
        timeout=_TIMEOUT_SECONDS,
    )
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        mailer.send_messages([EmailMessage(*message, server.sender, [address], headers=headers)])
    except (smtplib.SMTPException, OSError, ValueError) as error:
        raise NotSent(f"The mail server did not take it: {error}") from None


def send_to_channel(channel: Channel, message: Message) -> None:
    if not service_of(channel).notify(title=message.subject, body=message.body, body_format="text"):
        raise NotSent("The service did not take it. `countersign check_notifications --send` shows why.")


def service_of(channel: Channel) -> Apprise:
    import apprise  # here, as it is large and most workers never need it

    logging.getLogger("apprise").propagate = False  # it would log addresses, which hold tokens
    service = apprise.Apprise()
    if not service.add(channel.url):
        raise NotSent("apprise knows no service by this URL.")
    return service
