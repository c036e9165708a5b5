"""An invitation is a link that lets its holder create one passkey for one person."""

from datetime import timedelta

from django.utils import timezone

from approvals.core import exceptions, links
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Invitation
from audit.proof import canonical, kinds

LIFETIME = timedelta(days=7)


class InvitationUnusable(exceptions.RequestError):
    status = 410


def link(secret: str) -> str:
    return links.absolute_url("invitation", secret)


def id_of(secret: str) -> str:
    return canonical.digest(secret.encode())


def invite(tx: AuthorityTransaction, person: str, secret: str, *, actor: str, founding: bool = False) -> None:
    cancel(tx, person, actor=actor)
    expires_at = tx.now + LIFETIME
    Invitation(id=id_of(secret), person_id=person, invited_by=actor, founding=founding, expires_at=expires_at).save()
    tx.record(kinds.PERSON_INVITED, actor=actor, subject=person, expires_at=canonical.timestamp(expires_at))


def cancel(tx: AuthorityTransaction, person: str, *, actor: str) -> None:
    for invitation in Invitation.objects.filter(person=person, used_at=None, expires_at__gt=tx.now):
        invitation.expires_at = tx.now
        invitation.save()
        tx.record(kinds.INVITATION_CANCELLED, actor=actor, subject=person)


def find(secret: str) -> Invitation:
    invitation = Invitation.objects.select_related("person").filter(id=id_of(secret)).first()
    if not invitation or not invitation.is_intact():
        raise exceptions.NotFound("unknown_invitation", "This invitation is not known. Check that the link is whole.")
    if invitation.used_at:
        detail = "This invitation was already used. If it was you, sign in; if not, tell an administrator."
        raise InvitationUnusable("used_invitation", detail, subject=invitation.person_id)
    if invitation.expires_at <= timezone.now():
        detail = "This invitation has expired, or was replaced. Ask an administrator for a new one."
        raise InvitationUnusable("expired_invitation", detail, subject=invitation.person_id)
    return invitation


def consume(tx: AuthorityTransaction, secret: str) -> Invitation:
    invitation = find(secret)
    invitation.used_at = tx.now
    invitation.save()
    return invitation
