"""A reviewer's signature, kept whole: the statement, the WebAuthn assertion over it, and where it was made."""

import hashlib
import json

from audit.proof import assertions, formats
from audit.proof.canonical import JSON
from audit.proof.payment_dialog import PaymentDialog


def challenge_of(statement: str) -> bytes:
    return hashlib.sha256(statement.encode()).digest()


def assemble(party: assertions.RelyingParty, statement: str, credential: JSON) -> JSON:
    return {
        "format": formats.SIGNATURE,
        "statement": statement,
        "credential": assertions.signed_parts(credential),
        "rp_id": party.id,
        "origin": party.origin,
    }


def may_use_dialog(statement: JSON) -> bool:
    """The browser's payment dialog asks to pay one payment, so it can stand for no other decision."""
    return bool(statement["decision"] == "approve" and len(statement["items"]) == 1)


def verify(signature: JSON, *, person: str, public_key: str, dialog: PaymentDialog | None = None) -> JSON:
    """Returns the statement that this person signed with this key, or raises InvalidCredential.

    `dialog` is that of the document which the caller takes it to approve.
    """
    statement: JSON = json.loads(signature["statement"])
    assertions.verify_assertion(
        assertions.RelyingParty(signature["rp_id"], signature["origin"]),
        challenge_of(signature["statement"]),
        signature["credential"],
        person=person,
        public_key=public_key,
        dialog=dialog if may_use_dialog(statement) else None,
    )
    if statement["format"] != formats.STATEMENT or statement["reviewer"] != person:
        raise assertions.InvalidCredential("What was signed is not a statement by this person.")
    return statement
