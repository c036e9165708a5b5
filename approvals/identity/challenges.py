"""WebAuthn challenges: each belongs to one holder, lives five minutes and works once."""

from datetime import datetime, timedelta

from django.utils import timezone

from approvals import refusals
from approvals.identity.models import Challenge
from audit import sql

LIFETIME = timedelta(minutes=5)


def issue(value: bytes, *, holder: str, now: datetime, attachment: str = "") -> None:
    challenge = Challenge(id=value.hex(), holder=holder, attachment=attachment, issued_at=now)
    challenge.reseal()
    sql.insert([challenge])


def spend(value: bytes, *, holder: str) -> Challenge:
    """Uses a challenge up, if the surrounding transaction commits."""
    found = sql.select(Challenge, "WHERE id = %s AND holder = %s FOR UPDATE", value.hex(), holder)
    if not found:
        raise refusals.Conflict("unknown_challenge", "This request to sign was already used, or never made. Try again.")
    found[0].check_seal()
    if timezone.now() >= found[0].issued_at + LIFETIME:
        raise refusals.Conflict("expired_challenge", "More than five minutes have passed. Try again.")
    sql.rows("DELETE FROM identity_challenge WHERE id = %s", value.hex())
    return found[0]


def forget_old() -> None:
    Challenge.objects.filter(issued_at__lt=timezone.now() - 2 * LIFETIME).delete()
