"""C2SP signed notes with Ed25519, and the tlog-checkpoint v1.0.0 that is written as one."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from audit.proof import merkle

_ED25519 = b"\x01"
_SIGNATURE_LINE = re.compile(r"— ([^\s+]+) ([A-Za-z0-9+/]+={0,2})")
_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n")


class InvalidNote(ValueError):
    pass


def is_key_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\s+]+", name)) and name.isprintable()


def split(note: str) -> tuple[str, list[tuple[str, bytes]]]:
    """Its text, and the name and bytes of each signature. None of them is checked."""
    text, separator, block = note.rpartition("\n\n")
    lines = [_SIGNATURE_LINE.fullmatch(line) for line in block.removesuffix("\n").split("\n")]
    if separator and block.endswith("\n") and all(lines):
        with suppress(ValueError):
            return f"{text}\n", [(line[1], b64decode(line[2])) for line in lines if line]
    raise InvalidNote("This is not a signed note.")


def signature_line(name: str, signed: bytes) -> str:
    return f"— {name} {b64encode(signed).decode()}\n"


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
        text, signatures = split(note)
        ours = [signed[4:] for name, signed in signatures if name == self.name and signed[:4] == self.id]
        try:
            for signature in ours:
                Ed25519PublicKey.from_public_bytes(self.public_key).verify(signature, text.encode())
        except InvalidSignature, ValueError:
            raise InvalidNote(f"The signature by {self.name} does not match the text.") from None
        if not ours:
            raise InvalidNote(f"It is not signed by the key {self.name}+{self.id.hex()}.")
        return text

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
        signed = self.verifier_key.id + self._key.sign(text.encode())
        return f"{text}\n{signature_line(self.verifier_key.name, signed)}"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @classmethod
    def open(cls, note: str, key: VerifierKey) -> Self:
        checkpoint = cls.parse(key.open(note))
        if checkpoint.origin != key.name:
            raise InvalidNote(f"This note is not a checkpoint of the log {key.name}.")
        return checkpoint

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CHECKPOINT.fullmatch(text)):
            raise InvalidNote("This note is not a checkpoint.")
        return cls(match[1], int(match[2]), b64decode(match[3]))

    def extends(self, earlier: Checkpoint, proof: Sequence[bytes]) -> bool:
        if earlier.origin != self.origin:
            return False
        if not earlier.size:
            return not proof and earlier.root == merkle.EMPTY_ROOT and (self.size > 0 or self == earlier)
        return merkle.extends(self.root, self.size, earlier.root, earlier.size, proof)

    def __str__(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"
