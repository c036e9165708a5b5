"""A passkey in software. It makes real WebAuthn signatures, and can make each kind of wrong one."""

import base64
import hashlib
import json
import secrets
from typing import Any

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from countersign.results import JSON

PRESENT, VERIFIED, BACKUP_ELIGIBLE, BACKED_UP, ATTESTED = 0x01, 0x04, 0x08, 0x10, 0x40
DEVICE_BOUND = PRESENT | VERIFIED
SYNCED = DEVICE_BOUND | BACKUP_ELIGIBLE | BACKED_UP


def b64url(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


class Passkey:
    def __init__(self, origin: str, flags: int = DEVICE_BOUND) -> None:
        self.origin, self.flags = origin, flags
        self.raw_id = secrets.token_bytes(32)
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.user_handle: str | None = None

    @property
    def id(self) -> str:
        return b64url(self.raw_id)

    def create(self, options: JSON, *, flags: int | None = None, counter: int = 0, **client_data: Any) -> JSON:
        self.user_handle = options["user"]["id"]
        point = self.key.public_key().public_numbers()
        public_key = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        data = self._authenticator_data(options["rp"]["id"], (flags or self.flags) | ATTESTED, counter)
        data += bytes(16) + len(self.raw_id).to_bytes(2) + self.raw_id + public_key
        return self._credential(
            clientDataJSON=b64url(self._client_data("webauthn.create", options, client_data)),
            attestationObject=b64url(cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data})),
        )

    def get(
        self,
        options: JSON,
        *,
        flags: int | None = None,
        counter: int = 0,
        rp_id: str | None = None,
        user_handle: str | None = None,
        **client_data: Any,
    ) -> JSON:
        client = self._client_data("webauthn.get", options, client_data)
        data = self._authenticator_data(rp_id or options["rpId"], flags or self.flags, counter)
        signature = self.key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))
        return self._credential(
            clientDataJSON=b64url(client),
            authenticatorData=b64url(data),
            signature=b64url(signature),
            userHandle=user_handle or self.user_handle,
        )

    def _client_data(self, kind: str, options: JSON, changes: JSON) -> bytes:
        usual = {"type": kind, "challenge": options["challenge"], "origin": self.origin, "crossOrigin": False}
        return json.dumps(usual | changes).encode()

    def _authenticator_data(self, rp_id: str, flags: int, counter: int) -> bytes:
        return hashlib.sha256(rp_id.encode()).digest() + bytes([flags]) + counter.to_bytes(4)

    def _credential(self, **response: str | None) -> JSON:
        return {"id": self.id, "rawId": self.id, "type": "public-key", "response": response}
