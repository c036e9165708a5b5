"""Mails an invitation. It goes at once and is never queued, as the console does not store its link."""

from django.utils.translation import gettext as _

from approvals.identity.directory import Member
from approvals.notifications import config, transports
from approvals.notifications.messages import Message


def send(person: Member, link: str) -> bool:
    """False if there is no mail server or no address. Raises NotSent."""
    settings = config.load_if_valid()
    if not (settings and settings.email and person.email):
        return False
    body = _(
        "You are invited to create a passkey for Countersign:\n\n%(link)s\n\n"
        "The link works once, for seven days. You will be shown a code, which a colleague will ask you for. "
        "If you did not expect this, tell an administrator."
    )
    message = Message(_("Countersign: create your passkey"), body % {"link": link})
    transports.send_email(settings.email, person.email, message)
    return True
