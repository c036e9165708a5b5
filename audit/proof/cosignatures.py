"""C2SP tlog-cosignature: a witness's dated signature on a checkpoint."""

import hashlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

from audit.proof import notes
from audit.proof.notes import Checkpoint, InvalidNote

_PLAIN_ED25519, _ED25519, _ML_DSA_44 = b"\x01", b"\x04", b"\x06"
_KEY_SIZES = {_PLAIN_ED25519: 32, _ED25519: 32, _ML_DSA_44: 1312}


class Cosignature(NamedTuple):
    line: str
    time: datetime


@dataclass(frozen=True)
class WitnessKey:
    name: str
    algorithm: bytes
    public_key: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            name, key_id, encoded = text.strip().split("+", 2)
            raw = b64decode(encoded, validate=True)
        except ValueError:
            raise InvalidNote("A witness's key reads NAME+ID+KEY, and this one does not.") from None
        key = cls(name, raw[:1], raw[1:])
        if len(key.public_key) != _KEY_SIZES.get(key.algorithm):
            raise InvalidNote("This witness's key is neither Ed25519 nor ML-DSA-44.")
        if key.id.hex() != key_id or not notes.is_key_name(name):
            raise InvalidNote("This witness's key is damaged: its id does not match its name and key.")
        # Some witnesses publish their Ed25519 key as a plain note key, and cosign under the other id.
        return cls(name, _ED25519, key.public_key) if key.algorithm == _PLAIN_ED25519 else key

    @property
    def id(self) -> bytes:
        return hashlib.sha256(self.name.encode() + b"\n" + self.algorithm + self.public_key).digest()[:4]

    @property
    def label(self) -> str:
        return f"{self.name}+{self.id.hex()}"

    def __str__(self) -> str:
        return f"{self.label}+{b64encode(self.algorithm + self.public_key).decode()}"

    def cosignature_on(self, note: str) -> Cosignature | None:
        """None if this witness has no line in the note. Raises InvalidNote if it has one that does not hold."""
        text, signatures = notes.split(note)
        for name, signed in signatures:
            if name == self.name and signed[:4] == self.id:
                seconds = int.from_bytes(signed[4:12])
                try:
                    self._verify(signed[12:], text, seconds)
                    time = datetime.fromtimestamp(seconds, UTC)
                except InvalidSignature, OSError, OverflowError, ValueError:
                    raise InvalidNote(f"The cosignature by {name} does not match the checkpoint.") from None
                if not seconds:
                    raise InvalidNote(f"The cosignature by {name} has no time.")
                return Cosignature(notes.signature_line(name, signed), time)
        return None

    def _verify(self, signature: bytes, text: str, seconds: int) -> None:
        if self.algorithm == _ED25519:
            Ed25519PublicKey.from_public_bytes(self.public_key).verify(signature, _ed25519_message(text, seconds))
        else:
            message = _subtree_message(self.name, Checkpoint.parse(text), seconds)
            MLDSA44PublicKey.from_public_bytes(self.public_key).verify(signature, message)


class Cosigner:
    def __init__(self, name: str, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.witness_key = WitnessKey(name, _ED25519, self._key.public_key().public_bytes_raw())

    def cosign(self, checkpoint: Checkpoint) -> str:
        """The line to add to the checkpoint's note."""
        seconds = int(datetime.now(UTC).timestamp())
        signature = self._key.sign(_ed25519_message(str(checkpoint), seconds))
        return notes.signature_line(self.witness_key.name, self.witness_key.id + seconds.to_bytes(8) + signature)


def _ed25519_message(text: str, seconds: int) -> bytes:
    return f"cosignature/v1\ntime {seconds}\n{text}".encode()


def _subtree_message(cosigner: str, checkpoint: Checkpoint, seconds: int) -> bytes:
    name, origin = (len(raw).to_bytes(1) + raw for raw in (cosigner.encode(), checkpoint.origin.encode()))
    span = (0).to_bytes(8) + checkpoint.size.to_bytes(8)
    return b"subtree/v1\n\0" + name + seconds.to_bytes(8) + origin + span + checkpoint.root
