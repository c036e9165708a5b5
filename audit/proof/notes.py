"""C2SP signed notes with Ed25519, and the tlog-checkpoint v1.0.0 that is written as one."""

import hashlib
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_ED25519 = b"\x01"
_SIGNATURE_LINE = re.compile(r"— ([^\s+]+) ([A-Za-z0-9+/]+={0,2})")
_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n")


class InvalidNote(ValueError):
    pass


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public_key: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            name, key_id, encoded = text.strip().split("+", 2)
            key = cls(name, b64decode(encoded, validate=True).removeprefix(_ED25519))
        except ValueError:
            raise InvalidNote("A verifier key reads NAME+ID+KEY, and this one does not.") from None
        if len(key.public_key) != 32 or key.id.hex() != key_id:
            raise InvalidNote("This verifier key is damaged: its id does not match its name and key.")
        return key

    @property
    def id(self) -> bytes:
        return hashlib.sha256(self.name.encode() + b"\n" + _ED25519 + self.public_key).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self.public_key).decode()}"

    def open(self, note: str) -> str:
        """The text of a note that this key signed. Signatures by other keys are passed over."""
        text, separator, block = note.rpartition("\n\n")
        lines = [_SIGNATURE_LINE.fullmatch(line) for line in block.removesuffix("\n").split("\n")]
        if not separator or not block.endswith("\n") or not all(lines):
            raise InvalidNote("This is not a signed note.")
        try:
            signatures = [b64decode(line[2]) for line in lines if line and line[1] == self.name]
            ours = [signature[4:] for signature in signatures if signature[:4] == self.id]
            for signature in ours:
                Ed25519PublicKey.from_public_bytes(self.public_key).verify(signature, f"{text}\n".encode())
        except InvalidSignature, ValueError:
            raise InvalidNote(f"The signature by {self.name} does not match the text.") from None
        if not ours:
            raise InvalidNote(f"It is not signed by the key {self.name}+{self.id.hex()}.")
        return f"{text}\n"

    def open_alone(self, note: str) -> str:
        """As `open`, for a note that no other signature covers: it may hold nothing else, and has one spelling."""
        text = self.open(note)
        encoded = note.rpartition(" ")[2].strip()
        if note != f"{text}\n— {self.name} {b64encode(b64decode(encoded)).decode()}\n":
            raise InvalidNote("It holds more than this key's signature.")
        return text


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.verifier_key = VerifierKey(name, self._key.public_key().public_bytes_raw())

    def sign(self, text: str) -> str:
        signature = b64encode(self.verifier_key.id + self._key.sign(text.encode())).decode()
        return f"{text}\n— {self.verifier_key.name} {signature}\n"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @classmethod
    def open(cls, note: str, key: VerifierKey) -> Self:
        match = _CHECKPOINT.fullmatch(key.open(note))
        if not match or match[1] != key.name:
            raise InvalidNote(f"This note is not a checkpoint of the log {key.name}.")
        return cls(match[1], int(match[2]), b64decode(match[3]))

    def __str__(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"
