"""Signing in takes a passkey and nothing else: the passkey says whose it is."""

import secrets

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import authority, challenges, directory, passkeys
from approvals.identity.models import Passkey
from audit.log import Transaction
from audit.proof import assertions, kinds
from audit.proof.canonical import JSON

_ANYONE = "sign-in"


def begin() -> tuple[bytes, JSON]:
    challenge = secrets.token_bytes(32)
    challenges.issue(challenges.new(challenge, holder=_ANYONE, now=timezone.now()))
    return challenge, assertions.request_options(passkeys.relying_party(), challenge)


def finish(challenge: bytes, credential: JSON) -> Passkey:
    with Transaction() as tx:
        passkey = str(credential.get("id"))
        people = directory.at(authority.lock()).people.values()
        person = next((person for person in people if passkey in person.passkeys), None)
        if not person:
            raise passkeys.BadSignature(
                "unknown_passkey",
                "That passkey is unknown here, revoked or not yet confirmed. Choose another, or ask for an invitation.",
            )
        try:
            [issued] = challenges.consume((challenge, _ANYONE))
            passkeys.verify_assertions(tx, passkeys.Assertion(person, issued, credential))
            if not person.roles:
                raise exceptions.Forbidden("no_role", "You no longer have a role on this console.")
        except exceptions.RequestError as refusal:
            refusal.subject = person.id
            raise
        tx.record(kinds.SIGNED_IN, actor=person.id, subject=person.id, passkey=passkey)
        return person.passkeys[passkey]


def sign_out(*, actor: str) -> None:
    with Transaction() as tx:
        tx.record(kinds.SIGNED_OUT, actor=actor, subject=actor)
