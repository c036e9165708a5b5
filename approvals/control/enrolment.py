"""How a passkey comes to count. No one person can bring one in under another's name, and so be two people."""

import hashlib
import secrets
from typing import NamedTuple

from approvals import refusals
from approvals.control import base, requests
from approvals.control.base import ConsoleChange, conflict
from approvals.identity import invitations, passkeys
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.identity.roster import Member, Roster
from approvals.policy import verdicts
from approvals.policy.verdicts import Verdict
from approvals.proposals.change import Change
from approvals.proposals.models import Proposal
from audit.proof import assertions, kinds
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement


class AddPasskey(ConsoleChange, action="add_passkey"):
    derived = ("person", "code", "invited_by", "passkey", "public_key", "device_bound", "counter", "backed_up")

    person: str
    code: str  # shown to whoever made the passkey, for the confirmer to ask them for
    invited_by: str | None
    passkey: str
    public_key: str
    device_bound: bool
    counter: int
    backed_up: bool

    def summary(self, roster: Roster) -> str:
        return f"Confirm a new passkey for {roster.name_of(self.person)}"

    def may_ask(self, person: Member) -> bool:
        return person.id == self.person and bool(person.roles)

    def check(self, change: Change) -> None:
        passkeys.require_unused(self.passkey, self.public_key)

    def answerable(self, proposer: str) -> str:
        return self.invited_by or proposer

    def verdict(self, roster: Roster, proposer: str) -> Verdict:
        seats: tuple[str, ...]
        if not self.invited_by:
            title, seats = "A passkey that this person already has signs for the new one", (self.person,)
            detail = "Approve it only if you have just made it yourself."
        else:
            title = "Someone other than the holder of the invitation link confirms the passkey"
            detail = "Reach this person by a way that you trust, and approve only if they read you the code."
            others = [p for p in roster.people.values() if p.passkeys and p.id not in (self.person, self.invited_by)]
            seats = (ADMINISTRATOR,)
            if not any(ADMINISTRATOR in other.roles for other in others):
                if base.is_sole_administrator(self.invited_by):
                    return base.working_alone(title)
                # An administrator's key is half of every change, so one reviewer's word is not enough for it.
                seats = (REVIEWER,) * (2 if ADMINISTRATOR in roster.person(self.person).roles else 1)
        check = verdicts.check(base.RULE, title, verdicts.SATISFIED, "warn", detail)
        return Verdict([check], Requirement((Quorum(seats),), proposer_signs=not self.invited_by))

    def apply(self, change: Change, *, actor: str) -> None:
        new = assertions.Verified(self.passkey, self.public_key, self.counter, not self.device_bound, self.backed_up)
        passkeys.add(change, self.person, new, actor=actor)


class RevokePasskey(ConsoleChange, action="revoke_passkey"):
    person: str
    passkey: str

    def may_ask(self, person: Member) -> bool:
        return person.id == self.person or super().may_ask(person)

    def check(self, change: Change) -> None:
        if self.passkey not in change.roster.person(self.person).passkeys:
            raise conflict("That passkey is already revoked.")

    def narrows(self, change: Change) -> bool:
        return True

    def apply(self, change: Change, *, actor: str) -> None:
        passkeys.revoke(change, self.passkey, actor=actor)


class Enrolled(NamedTuple):
    person: str
    passkey: str
    code: str
    awaits: Proposal | None  # the confirmation, unless it needs none


def invite(person: str, *, actor: str) -> str:
    """A link. It widens nothing, as the passkey that comes of it has to be confirmed."""
    secret = secrets.token_urlsafe(32)
    with Change(amends=True) as change:
        if ADMINISTRATOR not in change.roster.person(actor).roles:
            raise refusals.Forbidden("wrong_role", "Inviting takes an administrator.")
        if not change.roster.person(person).roles:
            raise conflict("Give this person a role first.")
        invitations.invite(change, person, secret, actor=actor)
    return invitations.link(secret)


def accept_invitation(secret: str, challenge: bytes, credential: JSON) -> Enrolled:
    invitations.find(secret)  # before the lock, which a stranger should not be able to take
    with Change(amends=True) as change:
        invitation = invitations.spend(change, secret)
        person = invitation.person_id
        try:
            wanted = _as_change(person, passkeys.verify_new(person, challenge, credential), invitation.invited_by)
            if not invitation.founding:
                return Enrolled(person, wanted.passkey, wanted.code, requests.within(change, wanted, actor=person))
            wanted.apply(change, actor=person)
        except refusals.Refusal as refusal:
            refusal.subject = person
            raise
        change.record(kinds.SIGNED_IN, actor=person, subject=person, passkey=wanted.passkey)
        return Enrolled(person, wanted.passkey, wanted.code, None)


def add_own(challenge: bytes, credential: JSON, *, actor: str) -> Proposal | None:
    with Change(amends=True) as change:
        wanted = _as_change(actor, passkeys.verify_new(actor, challenge, credential), invited_by=None)
        return requests.within(change, wanted, actor=actor)


def _as_change(person: str, new: assertions.Verified, invited_by: str | None) -> AddPasskey:
    digits = hashlib.sha256(new.public_key.encode()).hexdigest().upper()
    return AddPasskey(
        person=person,
        code=f"{digits[:4]}-{digits[4:8]}-{digits[8:12]}",
        invited_by=invited_by,
        passkey=new.credential_id,
        public_key=new.public_key,
        device_bound=not new.backup_eligible,
        counter=new.counter,
        backed_up=new.backed_up,
    )
