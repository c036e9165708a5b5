"""People's roles and passkeys as the log has recorded them so far, and the signatures made with those passkeys."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit

from audit.proof import assertions, content_reader, formats, kinds, payment_dialog, signatures, times
from audit.proof.canonical import JSON
from audit.proof.checkers import Checker
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.interpreter import Interpreter
from audit.proof.payment_dialog import PaymentDialog
from audit.proof.signers import Period, Signer, StandIn

ROLE_KINDS = frozenset(
    kind.name for kind in (kinds.ROLE_GRANTED, kinds.ROLE_REVOKED, kinds.ROLE_LIMITED, kinds.ROLE_UNLIMITED)
)
KINDS = ROLE_KINDS | {
    kind.name for kind in (kinds.PASSKEY_ADDED, kinds.PASSKEY_REVOKED, kinds.STAND_IN_NAMED, kinds.STAND_IN_ENDED)
}


@dataclass(frozen=True)
class VerifiedSignature:
    """A signature that checked out."""

    digest: str
    person: str
    passkey: str
    device_bound: bool
    confirmed_by_browser: bool
    statement: JSON
    items: frozenset[tuple[str, str, str]]
    comment: JSON | None


def _error_in(signature: JSON, person: str, public_key: str, dialog: PaymentDialog | None) -> str | None:
    try:
        signatures.verify(signature, person=person, public_key=public_key, dialog=dialog)
    except content_reader.MALFORMED as error:  # of which InvalidCredential is one
        return f"The signature by {person} does not verify. {error}"
    return None


class SignerLog:
    def __init__(self, console: str, interpreter: Interpreter, checker: Checker) -> None:
        self._console, self._interpreter, self._checker = console, interpreter, checker
        self._signers: dict[str, Signer[int]] = {}
        self._passkeys: dict[tuple[str, str], JSON] = {}  # the body that added each, by person and id
        self._public_keys: set[str] = set()
        self._to_start: dict[str, tuple[str, JSON]] = {}  # the person and body of each stand-in whose time is to come
        self._stand_ins: dict[str, Period[int]] = {}
        self._to_end: list[tuple[Period[int], str]] = []  # with the time at which each ends
        self._last: VerifiedSignature | None = None
        self.origins: set[str] = set()
        self.verified = self.confirmed_by_browser = 0

    def signer(self, person: str) -> Signer[int]:
        if person not in self._signers:
            self._signers[person] = Signer(person)
        return self._signers[person]

    def advance(self, index: int, time: str) -> None:
        """Starts and ends what has a date, before the entry that has this place and time is followed."""
        if not (self._to_start or self._to_end):
            return
        for id, (person, body) in list(self._to_start.items()):
            if datetime.fromisoformat(time) >= datetime.fromisoformat(body["starts_at"]):
                del self._to_start[id]
                period = self._stand_ins[id] = Period(index)
                self.signer(person).stands_in.append(StandIn(self.signer(body["absent"]), body["roles"], period))
                self._to_end.append((period, body["ends_at"]))
        for period, ends_at in self._to_end:
            if period.until is None and times.is_late(time, ends_at):
                period.until = index - 1
        self._to_end = [(period, ends_at) for period, ends_at in self._to_end if period.until is None]

    def follow(self, index: int, kind: str, person: str, body: JSON) -> None:
        signer = self.signer(person)
        if kind in (kinds.ROLE_GRANTED.name, kinds.ROLE_REVOKED.name):
            for role, period in signer.roles:
                if role == body["role"] and period.until is None:
                    period.until = index
            if kind == kinds.ROLE_GRANTED.name:
                signer.roles.append((body["role"], Period(index)))
        elif kind in ROLE_KINDS:
            for held in (period for role, period in signer.roles if role == body["role"]):
                self._to_end = [(period, ends_at) for period, ends_at in self._to_end if period is not held]
                if kind == kinds.ROLE_LIMITED.name:
                    self._to_end.append((held, body["ends_at"]))
        elif kind == kinds.STAND_IN_NAMED.name:
            self._to_start[body["stand_in"]] = person, body
        elif kind == kinds.STAND_IN_ENDED.name:
            self._to_start.pop(body["stand_in"], None)
            if (begun := self._stand_ins.pop(body["stand_in"], None)) and begun.until is None:
                begun.until = index
        elif kind == kinds.PASSKEY_REVOKED.name:
            if signer.has_passkey(body["passkey"]):
                signer.passkeys[body["passkey"]].until = index
        elif body["public_key"] in self._public_keys:
            raise VerificationError("This passkey was registered before, so one person could sign as two.")
        else:
            self._public_keys.add(body["public_key"])
            self._passkeys[person, body["passkey"]] = body
            signer.passkeys[body["passkey"]] = Period(index)

    def verify(
        self, index: int, digest: str, person: str, document: JSON | None, contents: ContentReader
    ) -> VerifiedSignature | None:
        """None if it was erased with the document, as one is that names the payee.

        The entries of one statement follow each other, so it is verified once, and need be carried only once.
        """
        if self._last and (self._last.digest, self._last.person) == (digest, person):
            return self._last
        signature = contents.read(digest, formats.SIGNATURE)
        if not signature and not document and contents.is_erased(digest):
            return None
        if not signature:
            raise VerificationError("The signature was left out.")
        if not self.signer(person).has_passkey(signature["credential"]["id"]):
            raise VerificationError(f"The passkey that signed did not belong to {person} at that time.")
        passkey = self._passkeys[person, signature["credential"]["id"]]
        if signature["rp_id"] != urlsplit(signature["origin"]).hostname:
            raise VerificationError("The signature's origin is not that of its RP ID.")
        statement = content_reader.parse(signature["statement"].encode(), formats.STATEMENT)
        is_confirmed = payment_dialog.was_used(signature["credential"])
        dialog = self._interpreter.payment_dialog(document) if is_confirmed and document else None
        self._checker.run(index, partial(_error_in, signature, person, passkey["public_key"], dialog))
        if statement["console"] != self._console:
            raise VerificationError("The statement was signed for another console.")
        self.origins.add(signature["origin"])
        self.verified += 1
        self.confirmed_by_browser += is_confirmed
        self._last = VerifiedSignature(
            digest,
            person,
            passkey["passkey"],
            passkey["device_bound"] and not assertions.may_be_synced(signature["credential"]),
            is_confirmed,
            statement,
            frozenset((item["proposal"], item["fingerprint"], item["assessment"]) for item in statement["items"]),
            statement["comment"] and contents.read(statement["comment"], formats.COMMENT),
        )
        return self._last
