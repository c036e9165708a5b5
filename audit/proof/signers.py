"""Who held which role and passkey, as the log tells it up to some entry, and whether they signed what it says."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from audit.proof import assertions, content_reader, formats, kinds
from audit.proof.canonical import JSON
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.signature_checkers import SignatureChecker

# An entry is timed after the check that allowed it, and a wait for a lock may lie between them.
GRACE = timedelta(minutes=1)

KINDS = frozenset(k.name for k in (kinds.ROLE_GRANTED, kinds.ROLE_REVOKED, kinds.PASSKEY_ADDED, kinds.PASSKEY_REVOKED))


@dataclass(frozen=True)
class VerifiedSignature:
    """A signature that checked out."""

    digest: str
    person: str
    passkey: str
    device_bound: bool
    statement: JSON
    items: frozenset[tuple[str, str, str]]
    comment: JSON | None


def is_late(time: str, deadline: str) -> bool:
    return datetime.fromisoformat(time) > datetime.fromisoformat(deadline) + GRACE


class SignerHistory:
    def __init__(self, console: str, checker: SignatureChecker) -> None:
        self._console, self._checker = console, checker
        self._roles: defaultdict[str, dict[str, int]] = defaultdict(dict)  # with the index since which each is held
        self._passkeys: dict[tuple[str, str], JSON] = {}
        self._public_keys: set[str] = set()
        self._last: VerifiedSignature | None = None
        self.origins: set[str] = set()
        self.verified = 0

    def follow(self, index: int, kind: str, person: str, body: JSON) -> None:
        if kind == kinds.ROLE_GRANTED.name:
            self._roles[person][body["role"]] = index
        elif kind == kinds.ROLE_REVOKED.name:
            self._roles[person].pop(body["role"], None)
        elif kind == kinds.PASSKEY_REVOKED.name:
            self._passkeys.pop((person, body["passkey"]), None)
        elif body["public_key"] in self._public_keys:
            raise VerificationError("This passkey was registered before, so one person could sign as two.")
        else:
            self._public_keys.add(body["public_key"])
            self._passkeys[person, body["passkey"]] = body

    def seats(self, signed: VerifiedSignature, index: int) -> set[str]:
        """What a signature that was logged at `index` can fill now. A person's id is a seat of theirs."""
        roles = self._roles[signed.person]
        if not roles or (signed.person, signed.passkey) not in self._passkeys:
            return set()
        return {signed.person, *(role for role, since in roles.items() if since < index)}

    def verify(self, index: int, digest: str, person: str, found: ContentReader) -> VerifiedSignature:
        """The entries of one statement follow each other, so it is verified once, and need be carried only once."""
        if self._last and (self._last.digest, self._last.person) == (digest, person):
            return self._last
        signature = found.read(digest, formats.SIGNATURE)
        if not signature:
            raise VerificationError("The signature was left out.")
        passkey = self._passkeys.get((person, signature["credential"]["id"]))
        if not passkey:
            raise VerificationError(f"The passkey that signed did not belong to {person} at that time.")
        if signature["rp_id"] != urlsplit(signature["origin"]).hostname:
            raise VerificationError("The signature's origin is not that of its RP ID.")
        statement = content_reader.parse(signature["statement"].encode(), formats.STATEMENT)
        self._checker.check(index, signature, person, passkey["public_key"])
        if statement["console"] != self._console:
            raise VerificationError("The statement was signed for another console.")
        self.origins.add(signature["origin"])
        self.verified += 1
        self._last = VerifiedSignature(
            digest,
            person,
            passkey["passkey"],
            passkey["device_bound"] and not assertions.may_be_synced(signature["credential"]),
            statement,
            frozenset((item["proposal"], item["fingerprint"], item["assessment"]) for item in statement["items"]),
            statement["comment"] and found.read(statement["comment"], formats.COMMENT),
        )
        return self._last
