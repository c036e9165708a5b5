"""Adds, uses and revokes passkeys."""

import secrets
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import challenges, queries
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.directory import Member
from approvals.identity.models import Challenge, Passkey, PasskeyState
from audit import sql
from audit.log import Transaction
from audit.proof import assertions, kinds
from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog


class BadSignature(exceptions.Forbidden):
    kind = kinds.REFUSED_SIGNATURE


class Assertion(NamedTuple):
    person: Member
    challenge: Challenge
    credential: JSON
    dialog: PaymentDialog | None = None  # where it may come from the browser's payment dialog


def relying_party() -> assertions.RelyingParty:
    return assertions.RelyingParty(settings.RP_ID, settings.ORIGIN)


def begin_registration(person: str, name: str) -> tuple[bytes, JSON]:
    """A challenge, and the options that ask the browser to create a passkey for it."""
    challenge = secrets.token_bytes(32)
    challenges.issue(challenges.new(challenge, holder=person, now=timezone.now()))
    held = Passkey.objects.filter(person=person, revoked_at=None).values_list("id", flat=True)
    return challenge, assertions.creation_options(relying_party(), challenge, person, name, held)


def verify_registration(person: str, challenge: bytes, credential: JSON) -> assertions.VerifiedCredential:
    challenges.consume((challenge, person))
    try:
        return assertions.verify_registration(relying_party(), challenge, credential)
    except assertions.InvalidCredential as error:
        raise BadSignature("bad_passkey", f"The passkey was not accepted. {error}") from error


def require_unused(id: str, public_key: str) -> None:
    """One key under two names would let one person sign as two."""
    if Passkey.objects.filter(Q(id=id) | Q(public_key=public_key)).exists():
        raise BadSignature("passkey_in_use", "That passkey is already registered here. Create a new one.")


def add(tx: AuthorityTransaction, person: str, new: assertions.VerifiedCredential, *, actor: str) -> Passkey:
    require_unused(new.credential_id, new.public_key)
    fields = {"public_key": new.public_key, "device_bound": not new.backup_eligible}
    passkey = Passkey.objects.create(id=new.credential_id, person_id=person, added_at=tx.now, **fields)
    _state_of(new, tx.now).save()
    tx.record(kinds.PASSKEY_ADDED, actor=actor, subject=person, passkey=passkey.id, **fields)
    return passkey


def verify_assertions(tx: Transaction, *uses: Assertion) -> list[assertions.VerifiedCredential]:
    """Checks that each person signed their challenge, with a passkey that is theirs and not revoked."""
    all_verified = [_verify(*each) for each in uses]
    ids = [verified.credential_id for verified in all_verified]
    locked = queries.lock_passkey_states(ids)
    states = {state.passkey_id: state for state in locked}
    for each, verified in zip(uses, all_verified, strict=True):
        states[verified.credential_id] = _updated_state(tx, states[verified.credential_id], each, verified)
    sql.update([*states.values()])
    return all_verified


def _verify(
    person: Member, challenge: Challenge, credential: JSON, dialog: PaymentDialog | None
) -> assertions.VerifiedCredential:
    passkey = person.passkeys.get(str(credential.get("id")))
    if not passkey:
        raise BadSignature("not_your_passkey", "That passkey is not one of yours, or it was revoked.")
    try:
        verified = assertions.verify_assertion(
            relying_party(),
            bytes.fromhex(challenge.id),
            credential,
            person=person.id,
            public_key=passkey.public_key,
            dialog=dialog,
        )
    except assertions.InvalidCredential as error:
        raise BadSignature("bad_signature", f"The signature was not accepted. {error}") from error
    # WebAuthn 7.2: where nobody was named beforehand, as at sign-in, the passkey has to name its person.
    if challenge.holder != person.id and not credential["response"].get("userHandle"):
        raise BadSignature("bad_signature", "The signature was not accepted. The passkey names no person.")
    return verified


def _updated_state(
    tx: Transaction, before: PasskeyState, used: Assertion, verified: assertions.VerifiedCredential
) -> PasskeyState:
    # Synced passkeys do not count, and signatures begun side by side may arrive in any order.
    counter_must_rise = (
        before.counter > 0 and not verified.backup_eligible and before.used_at <= used.challenge.issued_at
    )
    if counter_must_rise and verified.counter <= before.counter:
        raise BadSignature(
            "counter_went_back",
            "This passkey's counter went backwards, so it may have been copied. Tell an administrator.",
        )
    if (before.backup_eligible, before.backed_up) != (verified.backup_eligible, verified.backed_up):
        tx.record(
            kinds.PASSKEY_BACKUP_CHANGED,
            actor=used.person.id,
            subject=used.person.id,
            passkey=before.passkey_id,
            eligible=verified.backup_eligible,
            backed_up=verified.backed_up,
        )
    after = _state_of(verified, tx.now)
    after.counter = max(before.counter, after.counter)
    return after


def revoke(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    passkey = Passkey.objects.get(id=id)
    passkey.revoked_at = tx.now
    passkey.save()
    tx.record(kinds.PASSKEY_REVOKED, actor=actor, subject=passkey.person_id, passkey=passkey.id)


def _state_of(verified: assertions.VerifiedCredential, now: datetime) -> PasskeyState:
    return PasskeyState(
        passkey_id=verified.credential_id,
        counter=verified.counter,
        backup_eligible=verified.backup_eligible,
        backed_up=verified.backed_up,
        used_at=now,
    )
