"""WebAuthn: the one module that speaks it, for the console and for anyone checking a signature later."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import webauthn
from cryptography.exceptions import InvalidSignature
from webauthn import helpers
from webauthn.authentication.verify_authentication_response import VerifiedAuthentication
from webauthn.helpers import (
    options_to_json_dict,
    parse_authentication_credential_json,
    parse_registration_credential_json,
    structs,
)
from webauthn.helpers.cose import COSEAlgorithmIdentifier as Algorithm
from webauthn.helpers.exceptions import WebAuthnException

from audit.proof import payment_dialog
from audit.proof.canonical import JSON, b64url, from_b64url
from audit.proof.payment_dialog import PaymentDialog

_ALGORITHMS = [
    Algorithm.ECDSA_SHA_256,
    Algorithm.EDDSA,
    Algorithm.ECDSA_SHA_384,
    Algorithm.ECDSA_SHA_512,
    Algorithm.RSASSA_PKCS1_v1_5_SHA_256,
]
_PROMPT_MILLISECONDS = 300_000
_MAX_CREDENTIAL_ID = 1023


class InvalidCredential(ValueError):
    pass


@dataclass(frozen=True)
class RelyingParty:
    id: str
    origin: str


@dataclass(frozen=True)
class VerifiedCredential:
    """What an authenticator said of itself in a ceremony that checked out."""

    credential_id: str
    public_key: str
    counter: int
    backup_eligible: bool
    backed_up: bool


def creation_options(party: RelyingParty, challenge: bytes, person: str, name: str, held: Iterable[str]) -> JSON:
    options = webauthn.generate_registration_options(
        rp_id=party.id,
        rp_name="Countersign",
        user_id=person.encode(),
        user_name=name,
        challenge=challenge,
        timeout=_PROMPT_MILLISECONDS,
        exclude_credentials=_descriptors(held),
        supported_pub_key_algs=_ALGORITHMS,
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        ),
    )
    return options_to_json_dict(options)


def request_options(party: RelyingParty, challenge: bytes, allowed: Iterable[str] = ()) -> JSON:
    options = webauthn.generate_authentication_options(
        rp_id=party.id,
        challenge=challenge,
        timeout=_PROMPT_MILLISECONDS,
        allow_credentials=_descriptors(allowed),
        user_verification=structs.UserVerificationRequirement.REQUIRED,
    )
    return options_to_json_dict(options)


def verify_registration(party: RelyingParty, challenge: bytes, credential: JSON) -> VerifiedCredential:
    with _as_invalid_credential():
        parsed = parse_registration_credential_json(credential)
        _refuse_frames(parsed.response.client_data_json)
        result = webauthn.verify_registration_response(
            credential=parsed,
            expected_challenge=challenge,
            expected_rp_id=party.id,
            expected_origin=party.origin,
            require_user_verification=True,
            supported_pub_key_algs=_ALGORITHMS,
        )
    if result.credential_id != parsed.raw_id or len(parsed.raw_id) > _MAX_CREDENTIAL_ID:
        raise InvalidCredential("The credential's id is not valid.")
    return VerifiedCredential(
        b64url(result.credential_id),
        b64url(result.credential_public_key),
        result.sign_count,
        result.credential_device_type == structs.CredentialDeviceType.MULTI_DEVICE,
        result.credential_backed_up,
    )


def verify_assertion(
    party: RelyingParty,
    challenge: bytes,
    credential: JSON,
    *,
    person: str,
    public_key: str,
    dialog: PaymentDialog | None = None,
) -> VerifiedCredential:
    """Checks that the holder of `public_key`, present and verified, signed `challenge` on this site.

    An assertion from the browser's payment dialog passes only if `dialog` is given, and is what the browser showed.
    """
    with _as_invalid_credential():
        parsed = parse_authentication_credential_json(credential)
        if dialog and payment_dialog.was_used(credential):
            result = _verify_payment(party, challenge, parsed, from_b64url(public_key), dialog)
        else:
            result = webauthn.verify_authentication_response(
                credential=parsed,
                expected_challenge=challenge,
                expected_rp_id=party.id,
                expected_origin=party.origin,
                credential_public_key=from_b64url(public_key),
                # The library would compare counters before it checks the signature; callers do it after.
                credential_current_sign_count=0,
                require_user_verification=True,
            )
        _refuse_frames(parsed.response.client_data_json)
    if parsed.response.user_handle and parsed.response.user_handle != person.encode():
        raise InvalidCredential("The passkey names another person.")
    return VerifiedCredential(
        parsed.id,
        public_key,
        result.new_sign_count,
        result.credential_device_type == structs.CredentialDeviceType.MULTI_DEVICE,
        result.credential_backed_up,
    )


def _verify_payment(
    party: RelyingParty,
    challenge: bytes,
    credential: structs.AuthenticationCredential,
    public_key: bytes,
    dialog: PaymentDialog,
) -> VerifiedAuthentication:
    """The steps of WebAuthn 7.2 as Secure Payment Confirmation amends them. The library takes only webauthn.get."""
    response = credential.response
    client_data = json.loads(response.client_data_json)
    data = helpers.parse_authenticator_data(response.authenticator_data)
    if credential.id != b64url(credential.raw_id):
        raise InvalidCredential("The credential's id is not valid.")
    if (client_data["type"], client_data["challenge"]) != (payment_dialog.CLIENT_DATA_TYPE, b64url(challenge)):
        raise InvalidCredential("It answers another challenge.")
    if client_data["origin"] != party.origin or data.rp_id_hash != hashlib.sha256(party.id.encode()).digest():
        raise InvalidCredential("The payment was confirmed on another site.")
    if message := payment_dialog.mismatch(client_data["payment"], dialog, rp_id=party.id, origin=party.origin):
        raise InvalidCredential(message)
    if not (data.flags.up and data.flags.uv):
        raise InvalidCredential("The user was not present and verified.")
    key = helpers.decode_credential_public_key(public_key)
    try:
        helpers.verify_signature(
            public_key=helpers.decoded_public_key_to_cryptography(key),
            signature_alg=key.alg,
            signature=response.signature,
            data=response.authenticator_data + hashlib.sha256(response.client_data_json).digest(),
        )
    except InvalidSignature:
        raise InvalidCredential("Could not verify authentication signature.") from None
    backup = helpers.parse_backup_flags(data.flags)
    return VerifiedAuthentication(
        credential.raw_id, data.sign_count, backup.credential_device_type, backup.credential_backed_up, True
    )


def signed_parts(credential: JSON) -> JSON:
    """Of a verified assertion, all that verifying it again takes, and nothing unchecked."""
    response = parse_authentication_credential_json(credential).response
    return {
        "id": credential["id"],
        "rawId": credential["id"],
        "type": "public-key",
        "response": {
            "authenticatorData": b64url(response.authenticator_data),
            "clientDataJSON": b64url(response.client_data_json),
            "signature": b64url(response.signature),
            "userHandle": b64url(response.user_handle) if response.user_handle else None,
        },
    }


def may_be_synced(credential: JSON) -> bool:
    """Of a verified assertion: whether its authenticator set the flag for backup eligibility."""
    return bool(from_b64url(credential["response"]["authenticatorData"])[32] & 0x08)


def _refuse_frames(client_data_json: bytes) -> None:
    client_data: dict[str, Any] = json.loads(client_data_json)
    if client_data.get("crossOrigin", False) is not False or "topOrigin" in client_data:
        raise InvalidCredential("The passkey was used inside a frame of another site.")


def _descriptors(ids: Iterable[str]) -> list[structs.PublicKeyCredentialDescriptor]:
    return [structs.PublicKeyCredentialDescriptor(id=from_b64url(id)) for id in ids]


@contextmanager
def _as_invalid_credential() -> Iterator[None]:
    try:
        yield
    except InvalidCredential:
        raise
    except WebAuthnException as error:
        raise InvalidCredential(f"{str(error)[:200].partition('. See __cause__')[0]}.") from error
    except Exception as error:  # the library lets its parsers' own errors through
        raise InvalidCredential("The credential is malformed.") from error
