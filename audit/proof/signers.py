"""Who may approve a proposal, and which signatures count. The console, its exports and the verifier all ask here.

A moment is a time for the console, and a position in the log for the verifier.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from audit.proof.canonical import JSON
from audit.proof.quorum import OWNER, REVIEWER, Quorum, Requirement


class VoidReason(StrEnum):
    SUPERSEDED = "superseded"
    PASSKEY_REVOKED = "passkey_revoked"
    ROLE_REVOKED = "role_revoked"
    EXCLUDED = "excluded"
    SYNCED_PASSKEY = "synced_passkey"
    NOT_CONFIRMED = "not_confirmed"
    STAND_IN_ENDED = "stand_in_ended"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    VoidReason.SUPERSEDED: "a later revision or assessment replaced what was signed",
    VoidReason.PASSKEY_REVOKED: "the passkey was revoked",
    VoidReason.ROLE_REVOKED: "the signer lost the role that it needs",
    VoidReason.EXCLUDED: "the signer owns the agent, issued its token or asked for this",
    VoidReason.SYNCED_PASSKEY: "it needs a passkey that is bound to one device",
    VoidReason.NOT_CONFIRMED: "it has to be confirmed in the browser's payment dialog",
    VoidReason.STAND_IN_ENDED: "the signer no longer stands in for someone who could approve it",
}


class AgentToken(NamedTuple):
    issued_by: str  # who was shown it, and so could propose with it
    ends_at: datetime | None


def responsible_people(owners: Iterable[str], tokens: Iterable[AgentToken], since: datetime) -> set[str]:
    """An agent's owners, and the issuer of each token that it has been able to use since that time."""
    return {*owners, *(token.issued_by for token in tokens if not token.ends_at or token.ends_at >= since)}


def excluded_people(
    requirement: Requirement, proposer: str, owner: str, responsible: Iterable[str], *, still_owns: bool
) -> set[str]:
    """Those who cannot approve a proposal. `owner` is whoever answered for it when it was submitted."""
    if requirement.proposer_signs:
        return set()
    excluded = {proposer, owner, *responsible}
    return excluded - {owner} if still_owns and OWNER in requirement.seats else excluded


def admits_owner(document: JSON) -> bool:
    """Whether a seat may be open to the agent's owner: only for a call that the agent makes itself, and no payment."""
    target = document["target"]
    return bool(document["action"] == "tool.call" and target["mode"] == "gate" and not target.get("payment"))


def accepts_passkey(requirement: Requirement, *, device_bound: bool) -> bool:
    return device_bound or not requirement.device_bound


@dataclass
class Period[Moment: (int, datetime)]:
    """While someone held a role or a passkey."""

    since: Moment
    until: Moment | None = None

    def lasts_until(self, moment: Moment | None) -> bool:
        """None stands for now."""
        return self.until is None or (moment is not None and self.until >= moment)


@dataclass
class StandIn[Moment: (int, datetime)]:
    """Someone may fill the seats of a colleague who is away."""

    absent: Signer[Moment]
    roles: Collection[str]
    period: Period[Moment]

    def seats(self, signed_at: Moment, as_of: Moment | None = None) -> set[str]:
        """Only roles that the colleague still holds in their own right, so none is passed on twice."""
        if self.period.since <= signed_at and self.period.lasts_until(as_of):
            return self.absent.seats(signed_at, as_of).intersection(self.roles)
        return set()


@dataclass
class Signer[Moment: (int, datetime)]:
    """Every role and passkey that one person has held."""

    id: str
    roles: list[tuple[str, Period[Moment]]] = field(default_factory=list)
    passkeys: dict[str, Period[Moment]] = field(default_factory=dict)
    stands_in: list[StandIn[Moment]] = field(default_factory=list)

    def has_passkey(self, passkey: str, as_of: Moment | None = None) -> bool:
        return passkey in self.passkeys and self.passkeys[passkey].lasts_until(as_of)

    def seats(self, signed_at: Moment, as_of: Moment | None = None) -> set[str]:
        """The roles held without a break since signing. Anyone with a role also fills a seat that names them."""
        if not any(period.lasts_until(as_of) for _, period in self.roles):
            return set()
        unbroken: list[str] = [
            role for role, period in self.roles if period.since <= signed_at and period.lasts_until(as_of)
        ]
        return {self.id, *unbroken}

    def borrowed_seats(self, signed_at: Moment, as_of: Moment | None = None) -> dict[str, set[str]]:
        """By the absent colleague whom they stand in for. Only a reviewer can stand in."""
        if not self.stands_in or REVIEWER not in self.seats(signed_at, as_of):
            return {}
        return {each.absent.id: seats for each in self.stands_in if (seats := each.seats(signed_at, as_of))}


@dataclass(frozen=True)
class Signature[Moment: (int, datetime)]:
    """One person's signed decision on one proposal."""

    signer: Signer[Moment]
    passkey: str | None  # None where a verifier finds the signature erased
    device_bound: bool
    signed_at: Moment
    assessment: str
    approves: bool
    confirmed_by_browser: bool = False


@dataclass(frozen=True)
class SigningRules[Moment: (int, datetime)]:
    """What an approval of one proposal has to satisfy."""

    assessment: str
    requirement: Requirement
    excluded: Collection[str]
    as_of: Moment | None = None  # when it was sent or ended: a later revocation voids nothing
    owner: str = ""

    def void_reason(self, signature: Signature[Moment]) -> VoidReason | None:
        if signature.assessment != self.assessment:
            return VoidReason.SUPERSEDED
        if not signature.approves:
            return None
        if signature.passkey is not None and not signature.signer.has_passkey(signature.passkey, self.as_of):
            return VoidReason.PASSKEY_REVOKED
        if self.requirement.seats.isdisjoint(self.seats_of(signature)):
            stood_in = any(each.seats(signature.signed_at, signature.signed_at) for each in signature.signer.stands_in)
            return VoidReason.STAND_IN_ENDED if stood_in else VoidReason.ROLE_REVOKED
        if signature.signer.id in self.excluded:
            return VoidReason.EXCLUDED
        if not accepts_passkey(self.requirement, device_bound=signature.device_bound):
            return VoidReason.SYNCED_PASSKEY
        if self.requirement.confirmed_by_browser and not signature.confirmed_by_browser:
            return VoidReason.NOT_CONFIRMED
        return None

    def seats_of(self, signature: Signature[Moment]) -> set[str]:
        return self.seats_open_to(signature.signer, signature.signed_at)

    def seats_open_to(self, signer: Signer[Moment], signed_at: Moment, signed: Collection[str] = ()) -> set[str]:
        """A stand-in gets nothing from a colleague who is excluded, or who has `signed` and so uses their own seat."""
        seats = signer.seats(signed_at, self.as_of)
        if seats and signer.id == self.owner:
            seats.add(OWNER)
        for absent, borrowed in signer.borrowed_seats(signed_at, self.as_of).items():
            if absent not in self.excluded and absent not in signed:
                seats |= borrowed
        return seats

    def seated(self, signers: Sequence[tuple[Signer[Moment], Moment]]) -> list[set[str]]:
        """The seats that each can fill, if all of them sign at those moments."""
        signed = {signer.id for signer, _ in signers}
        return [self.seats_open_to(signer, signed_at, signed) for signer, signed_at in signers]

    def counted(self, signatures: Iterable[Signature[Moment]]) -> list[Signature[Moment]]:
        """Each person's earliest approval that is not void. Pass the signatures oldest first."""
        by_person: dict[str, Signature[Moment]] = {}
        for signature in signatures:
            if signature.approves and not self.void_reason(signature):
                by_person.setdefault(signature.signer.id, signature)
        return list(by_person.values())

    def missing(self, signatures: Iterable[Signature[Moment]]) -> list[Quorum]:
        return self.requirement.missing(
            self.seated([(each.signer, each.signed_at) for each in self.counted(signatures)])
        )
