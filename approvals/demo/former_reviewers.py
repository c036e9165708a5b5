"""The reviewers of the demo's past month. They enrol and sign as anyone does, with keys that are never stored."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings
from webauthn.helpers import encode_cbor

from approvals.control import enrolment
from approvals.identity import passkeys, people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import REVIEWER
from approvals.proposals.models import Proposal
from approvals.review import signing
from approvals.site import bootstrap
from audit.proof.canonical import JSON, b64url
from audit.proof.kinds import CONSOLE

_PRESENT_AND_VERIFIED, _ATTESTED = 0x05, 0x40


class FormerReviewer:
    def __init__(self, name: str) -> None:
        self._key, self._credential_id = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(32)
        with AuthorityTransaction() as tx:
            self.id = bootstrap.add_founder(tx, name, [REVIEWER], secret=(secret := secrets.token_urlsafe(32))).id
        challenge, options = passkeys.begin_registration(self.id, name)
        self._handle = options["user"]["id"]
        point = self._key.public_key().public_numbers()
        public_key = encode_cbor({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        data = _authenticator_data(_ATTESTED) + bytes(16) + (32).to_bytes(2) + self._credential_id + public_key
        credential = self._credential(
            clientDataJSON=b64url(_client_data("webauthn.create", options)),
            attestationObject=b64url(encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})),
        )
        enrolment.accept_invitation(secret, challenge, credential)

    def sign(self, decision: str, proposals: list[Proposal], comment: str | None = None) -> None:
        items = [{"proposal": p.id, "fingerprint": p.fingerprint, "assessment": p.assessment} for p in proposals]
        intent = signing.DecisionInput.model_validate({"decision": decision, "items": items, "comment": comment})
        [(statement, options, _)] = signing.begin([signing.BeginRequest(intent, self.id)])
        client, data = _client_data("webauthn.get", options), _authenticator_data()
        credential = self._credential(
            clientDataJSON=b64url(client),
            authenticatorData=b64url(data),
            signature=b64url(self._key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))),
            userHandle=self._handle,
        )
        signing.finish([signing.SignedStatement(statement, credential, self.id)])

    def leave(self) -> None:
        with AuthorityTransaction() as tx:
            passkeys.revoke(tx, b64url(self._credential_id), actor=CONSOLE)
            people.set_roles(tx, self.id, [], actor=CONSOLE)
        del self._key

    def _credential(self, **response: str) -> JSON:
        id = b64url(self._credential_id)
        return {"id": id, "rawId": id, "type": "public-key", "response": response}


def _client_data(kind: str, options: JSON) -> bytes:
    return json.dumps({"type": kind, "challenge": options["challenge"], "origin": settings.ORIGIN}).encode()


def _authenticator_data(flags: int = 0) -> bytes:
    return hashlib.sha256(settings.RP_ID.encode()).digest() + bytes([_PRESENT_AND_VERIFIED | flags]) + bytes(4)
