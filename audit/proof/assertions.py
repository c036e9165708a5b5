"""WebAuthn: the one module that speaks it, for the console and for anyone checking a signature later."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import webauthn
from webauthn.helpers import (
    options_to_json_dict,
    parse_authentication_credential_json,
    parse_registration_credential_json,
    structs,
)
from webauthn.helpers.cose import COSEAlgorithmIdentifier as Algorithm
from webauthn.helpers.exceptions import WebAuthnException

from audit.proof.canonical import JSON, b64url, from_b64url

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
    party: RelyingParty, challenge: bytes, credential: JSON, *, person: str, public_key: str
) -> VerifiedCredential:
    """Checks that the holder of `public_key`, present and verified, signed `challenge` on this site."""
    with _as_invalid_credential():
        parsed = parse_authentication_credential_json(credential)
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
