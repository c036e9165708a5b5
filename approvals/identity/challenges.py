"""WebAuthn challenges: each belongs to one holder, lives five minutes and works once."""

from datetime import datetime

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import queries
from approvals.identity.models import Challenge
from audit import sql
from audit.proof import times

LIFETIME = times.STATEMENT_LIFETIME


def new(value: bytes, *, holder: str, now: datetime, attachment: str = "") -> Challenge:
    challenge = Challenge(id=value.hex(), holder=holder, attachment=attachment, issued_at=now)
    challenge.reseal()
    return challenge


def issue(*challenges: Challenge) -> None:
    sql.insert(challenges)


def consume(*held: tuple[bytes, str]) -> list[Challenge]:
    """Uses up challenges, each given with its holder, if the surrounding transaction commits."""
    taken = queries.delete_challenges([value.hex() for value, _ in held])
    found = {(challenge.id, challenge.holder): challenge for challenge in taken}
    return [_require_valid(found.pop((value.hex(), holder), None)) for value, holder in held]


def _require_valid(challenge: Challenge | None) -> Challenge:
    if not challenge:
        raise exceptions.Conflict(
            "unknown_challenge", "This request to sign was already used, or never made. Try again."
        )
    challenge.check_seal()
    if timezone.now() >= challenge.issued_at + LIFETIME:
        raise exceptions.Conflict("expired_challenge", "More than five minutes have passed. Try again.")
    return challenge


def delete_expired() -> None:
    Challenge.objects.filter(issued_at__lt=timezone.now() - 2 * LIFETIME).delete()
