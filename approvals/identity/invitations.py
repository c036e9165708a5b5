"""An invitation is a link that lets its holder create one passkey for one person."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals import refusals
from approvals.identity import challenges, passkeys
from approvals.identity.models import Invitation, Passkey
from audit.log import Transaction
from audit.proof import assertions, canonical, kinds
from audit.proof.canonical import JSON

LIFETIME = timedelta(days=7)


class Spent(refusals.Refusal):
    status = 410


def link(secret: str) -> str:
    return f"{settings.ORIGIN}/invitations/{secret}"


def id_of(secret: str) -> str:
    return canonical.digest(secret.encode())


def invite(log: Transaction, person: str, secret: str, *, actor: str) -> None:
    expires_at = log.now + LIFETIME
    Invitation(id=id_of(secret), person_id=person, invited_by=actor, expires_at=expires_at).save()
    log.record(kinds.PERSON_INVITED, actor=actor, subject=person, expires_at=canonical.timestamp(expires_at))


def find(secret: str) -> Invitation:
    invitation = Invitation.objects.select_related("person").filter(id=id_of(secret)).first()
    if not invitation or not invitation.is_intact():
        raise refusals.NotFound("unknown_invitation", "This invitation is not known. Check that the link is whole.")
    if invitation.used_at:
        detail = "This invitation was already used. If it was you, sign in; if not, tell an administrator."
        raise Spent("used_invitation", detail, subject=invitation.person_id)
    if invitation.expires_at <= timezone.now():
        detail = "This invitation has expired. Ask an administrator for a new one."
        raise Spent("expired_invitation", detail, subject=invitation.person_id)
    return invitation


def begin(secret: str) -> tuple[bytes, JSON]:
    """A challenge, and the options that ask the browser to create a passkey for it."""
    person = find(secret).person
    challenge = secrets.token_bytes(32)
    challenges.issue(challenge, holder=person.id, now=timezone.now())
    held = person.passkey_set.values_list("id", flat=True)
    return challenge, assertions.creation_options(passkeys.relying_party(), challenge, person.id, person.name, held)


def accept(secret: str, challenge: bytes, credential: JSON) -> Passkey:
    with Transaction() as log:
        Invitation.objects.select_for_update().filter(id=id_of(secret)).first()
        invitation = find(secret)
        invitation.used_at = log.now
        invitation.save()
        try:
            passkey = passkeys.add(log, invitation.person_id, challenge, credential)
        except refusals.Refusal as refusal:
            refusal.subject = invitation.person_id
            raise
        log.record(kinds.SIGNED_IN, actor=passkey.person_id, subject=passkey.person_id, passkey=passkey.id)
        return passkey
