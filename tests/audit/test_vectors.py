"""The formats against their standards' own test data."""

import json
from base64 import b64decode

import cbor2
import pytest
from webauthn.helpers import parse_attestation_object

from audit.proof import assertions, canonical, merkle, notes
from audit.proof.canonical import b64url
from tests.support import vectors

pytestmark = vectors.needed


def cases(pattern):
    return pytest.mark.parametrize("path", vectors.files(pattern), ids=lambda path: f"{path.parent.name}/{path.stem}")


@cases("jcs/input/*.json")
def test_canonical_json(path):
    assert canonical.dumps(json.loads(path.read_bytes())) == (path.parents[1] / "output" / path.name).read_bytes()


def hashes(case, *names):
    return [b64decode(case[name] or "") for name in names], [b64decode(node or "") for node in case["proof"] or []]


def test_merkle_proofs():
    included, consistent = (vectors.files(f"merkle-rfc6962/{kind}/**/*.json") for kind in ("inclusion", "consistency"))
    assert len(included) > 50 < len(consistent)
    for path in included:
        case = json.loads(path.read_bytes())
        (root, leaf), proof = hashes(case, "root", "leafHash")
        assert merkle.includes(root, case["treeSize"], leaf, case["leafIdx"], proof) != case["wantErr"], path
    for path in consistent:
        case = json.loads(path.read_bytes())
        (old, new), proof = hashes(case, "root1", "root2")
        assert merkle.extends(new, case["size2"], old, case["size1"], proof) != case["wantErr"], path


def test_merkle_roots():
    known = json.loads((vectors.FOLDER / "merkle-rfc6962/roots.json").read_bytes())
    tree = merkle.Frontier()
    roots = [tree.root().hex()]
    for leaf in known["leaf_inputs_hex"]:
        tree.append(merkle.leaf_hash(bytes.fromhex(leaf)))
        roots.append(tree.root().hex())
    assert roots == known["root_hex_by_tree_size"]


def test_signed_notes():
    note, key = ((vectors.FOLDER / "c2sp-signed-note" / name).read_text("utf-8") for name in ("note.txt", "vkey.txt"))
    assert notes.VerifierKey.parse(key).open(note) == "This is an example message.\n"
    with pytest.raises(notes.InvalidNote):
        notes.VerifierKey.parse(key).open(note.replace("example message", "altered message"))


def webauthn_cases():
    return [case for path in vectors.files("webauthn-l3/*.json") for case in json.loads(path.read_bytes())["vectors"]]


PARTY = assertions.RelyingParty("example.org", "https://example.org")


def credential_of(case, ceremony):
    id = b64url(bytes.fromhex(case["registration"]["credential_id"]))
    response = {key: b64url(bytes.fromhex(value)) for key, value in case[ceremony].items()}
    return bytes.fromhex(case[ceremony]["challenge"]), {
        "id": id,
        "rawId": id,
        "type": "public-key",
        "response": response,
    }


def why_refused(case, authenticator_data):
    """What this console holds against a ceremony that is valid WebAuthn."""
    if not authenticator_data[32] & 0x04:
        return "not verified|frame"
    return {"none-es256-crossOrigin": "frame", "none-es256-topOrigin": "frame", "packed-ed448": "."}.get(case["id"])


@pytest.mark.parametrize("case", webauthn_cases(), ids=lambda case: case["id"])
def test_webauthn_assertions(case):
    attested = parse_attestation_object(bytes.fromhex(case["registration"]["attestationObject"]))
    key = b64url(attested.auth_data.attested_credential_data.credential_public_key)
    challenge, credential = credential_of(case, "authentication")

    def verify(challenge):
        return assertions.verify_assertion(PARTY, challenge, credential, person="anyone", public_key=key)

    if cause := why_refused(case, bytes.fromhex(case["authentication"]["authenticatorData"])):
        with pytest.raises(assertions.InvalidCredential, match=cause):
            verify(challenge)
    else:
        assert verify(challenge).credential_id == credential["id"]
        with pytest.raises(assertions.InvalidCredential):
            verify(challenge[::-1])


@pytest.mark.parametrize("case", webauthn_cases(), ids=lambda case: case["id"])
def test_webauthn_registrations(case):
    data = cbor2.loads(bytes.fromhex(case["registration"]["attestationObject"]))["authData"]
    challenge, credential = credential_of(case, "registration")
    # The console asks for no attestation, so this is what a browser passes on.
    credential["response"]["attestationObject"] = b64url(cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data}))

    if cause := why_refused(case, data):
        with pytest.raises(assertions.InvalidCredential, match=cause):
            assertions.verify_registration(PARTY, challenge, credential)
    else:
        assert assertions.verify_registration(PARTY, challenge, credential).credential_id == credential["id"]
