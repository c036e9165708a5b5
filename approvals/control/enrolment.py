"""Adding and revoking passkeys. A second person confirms each, so that no one can enrol under another's name."""

import hashlib
import secrets
from typing import NamedTuple

from approvals.control import base, change_requests
from approvals.control.base import ConsoleChange, conflict
from approvals.core import exceptions
from approvals.identity import invitations, passkeys
from approvals.identity.directory import Directory, Member
from approvals.identity.models import ADMINISTRATOR, REVIEWER
from approvals.policy import verdicts
from approvals.policy.verdicts import Verdict
from approvals.proposals.models import Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.proof import assertions, kinds
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement


class AddPasskey(ConsoleChange, action="add_passkey"):
    signed_alone = True
    derived = ("person", "code", "invited_by", "passkey", "public_key", "device_bound", "counter", "backed_up")

    person: str
    code: str  # shown to whoever made the passkey, for the confirmer to ask them for
    invited_by: str | None
    passkey: str
    public_key: str
    device_bound: bool
    counter: int
    backed_up: bool

    def summary(self, directory: Directory) -> str:
        return f"Confirm a new passkey for {directory.name_of(self.person)}"

    def may_request(self, person: Member) -> bool:
        return person.id == self.person and bool(person.roles)

    def check(self, tx: ProposalTransaction) -> None:
        passkeys.require_unused(self.passkey, self.public_key)

    def accountable_person(self, proposer: str) -> str:
        return self.invited_by or proposer

    def verdict(self, directory: Directory, proposer: str) -> Verdict:
        seats: tuple[str, ...]
        if not self.invited_by:
            title, seats = "A passkey that this person already has signs for the new one", (self.person,)
            detail = "Approve it only if you have just made it yourself."
        else:
            title = "Someone other than the holder of the invitation link confirms the passkey"
            detail = "Reach this person by a way that you trust, and approve only if they read you the code."
            if directory.person(self.person).passkeys:
                detail += " It replaces the passkeys that they have now, which will be revoked."
            others = [p for p in directory.people.values() if p.passkeys and p.id not in (self.person, self.invited_by)]
            seats = (ADMINISTRATOR,)
            if not any(ADMINISTRATOR in other.roles for other in others):
                if base.is_sole_administrator(self.invited_by):
                    return base.sole_administrator_verdict(title)
                # An administrator's key is half of every change, so one reviewer's word is not enough for it.
                is_administrator = ADMINISTRATOR in directory.person(self.person).roles
                seats = (REVIEWER, REVIEWER) if is_administrator else (REVIEWER,)
        check = verdicts.check_result(base.RULE, title, verdicts.SATISFIED, "warn", detail)
        return Verdict([check], Requirement((Quorum(seats),), proposer_signs=not self.invited_by))

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        new = assertions.VerifiedCredential(
            self.passkey, self.public_key, self.counter, not self.device_bound, self.backed_up
        )
        if self.invited_by:  # whoever still has a passkey adds another by themselves, so these are lost
            _revoke_all(tx, self.person, actor=actor)
        passkeys.add(tx, self.person, new, actor=actor)

    def has_code(self, typed: str) -> bool:
        return [*filter(str.isalnum, typed.upper())] == [*filter(str.isalnum, self.code)]


def _revoke_all(tx: ProposalTransaction, person: str, *, actor: str) -> None:
    if held := tx.directory.person(person).passkeys:
        for passkey in held:
            passkeys.revoke(tx, passkey, actor=actor)
        authorize.recount_signatures(tx)


class RevokePasskey(ConsoleChange, action="revoke_passkey"):
    person: str
    passkey: str

    def may_request(self, person: Member) -> bool:
        return person.id == self.person or super().may_request(person)

    def check(self, tx: ProposalTransaction) -> None:
        if self.passkey not in tx.directory.person(self.person).passkeys:
            raise conflict("That passkey is already revoked.")

    def only_restricts(self, tx: ProposalTransaction) -> bool:
        return True

    def apply(self, tx: ProposalTransaction, *, actor: str) -> None:
        passkeys.revoke(tx, self.passkey, actor=actor)
        authorize.recount_signatures(tx)


class Enrolment(NamedTuple):
    person: str
    passkey: str
    code: str
    confirmation: Proposal | None  # None if the passkey counts at once


def invite(person: str, *, actor: str, revoke_now: bool = False) -> str:
    """Returns the link. It grants nothing by itself, as the passkey that is made with it has to be confirmed."""
    secret = secrets.token_urlsafe(32)
    with ProposalTransaction(changes_authority=True) as tx:
        if ADMINISTRATOR not in tx.directory.person(actor).roles:
            raise exceptions.Forbidden("wrong_role", "Inviting takes an administrator.")
        if not tx.directory.person(person).roles:
            raise conflict("Give this person a role first.")
        if revoke_now:
            if person == actor:
                raise conflict("That would sign you out before you had the link. Add another passkey instead.")
            _revoke_all(tx, person, actor=actor)
        invitations.invite(tx, person, secret, actor=actor)
    return invitations.link(secret)


def accept_invitation(secret: str, challenge: bytes, credential: JSON) -> Enrolment:
    invitations.find(secret)  # before the lock, which a stranger should not be able to take
    with ProposalTransaction(changes_authority=True) as tx:
        invitation = invitations.consume(tx, secret)
        person = invitation.person_id
        try:
            verified = passkeys.verify_registration(person, challenge, credential)
            change = _as_change(person, verified, invitation.invited_by)
            if not invitation.founding:
                confirmation = change_requests.request_change_in(tx, change, actor=person)
                return Enrolment(person, change.passkey, change.code, confirmation)
            change.apply(tx, actor=person)
        except exceptions.RequestError as error:
            error.subject = person
            raise
        tx.record(kinds.SIGNED_IN, actor=person, subject=person, passkey=change.passkey)
        return Enrolment(person, change.passkey, change.code, None)


def add_own(challenge: bytes, credential: JSON, *, actor: str) -> Proposal | None:
    with ProposalTransaction(changes_authority=True) as tx:
        change = _as_change(actor, passkeys.verify_registration(actor, challenge, credential), invited_by=None)
        return change_requests.request_change_in(tx, change, actor=actor)


def _as_change(person: str, new: assertions.VerifiedCredential, invited_by: str | None) -> AddPasskey:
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
