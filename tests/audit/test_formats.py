"""The standard formats, on cases of our own. Unlike test_vectors.py, these need no public test data."""

import hashlib
from base64 import b64encode

import cbor2
import pytest
import rfc8785
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from hypothesis import given
from hypothesis import strategies as st

from audit.proof import assertions, canonical, merkle, notes
from audit.proof.canonical import b64url, from_b64url
from countersign.testing.passkey import PRESENT, Passkey


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": [True, None], "a": {"d": 1, "c": 2}}, '{"a":{"c":2,"d":1},"b":[true,null]}'),
        ({"\uff5e": 1, "😀": 2, "z": 3}, '{"z":3,"😀":2,"\uff5e":1}'),  # by UTF-16 code units, not by code points
        (["€/\x7f", '"\\', "\n\x1f"], '["€/\x7f","\\"\\\\","\\n\\u001f"]'),
        ([5.0, -0.0, 1e20, 1e21, 1e-6, 1e-7], "[5,0,100000000000000000000,1e+21,0.000001,1e-7]"),
    ],
)
def test_canonical_json(value, text):
    assert canonical.dumps(value) == text.encode()


NUMBERS = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from('"\\:,[.e1\x7f\ufb33😀'), max_size=5)


@given(st.recursive(st.none() | st.booleans() | NUMBERS | TEXT, lambda v: st.lists(v) | st.dictionaries(TEXT, v)))
def test_the_quick_way_to_canonical_json_gives_the_same_bytes(value):
    assert canonical.dumps(value) == rfc8785.dumps(value)


@pytest.mark.parametrize("power", range(-10, 25))
def test_numbers_of_every_size_are_canonical(power):
    for digits in (1, -1, 1.5, 1.05, 9.999999999999998):
        assert canonical.dumps([number := digits * 10.0**power]) == rfc8785.dumps([number])


LEAVES = [f"entry {number}".encode() for number in range(18)]


def split(leaves):
    return max(2**power for power in range(8) if 2**power < len(leaves))


def root(leaves):
    """This and the next two are the recursive definitions of RFC 6962, section 2.1."""
    if len(leaves) < 2:
        return hashlib.sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    k = split(leaves)
    return hashlib.sha256(b"\1" + root(leaves[:k]) + root(leaves[k:])).digest()


def audit_path(index, leaves):
    if len(leaves) == 1:
        return []
    k = split(leaves)
    if index < k:
        return [*audit_path(index, leaves[:k]), root(leaves[k:])]
    return [*audit_path(index - k, leaves[k:]), root(leaves[:k])]


def consistency_proof(old, leaves, is_whole=True):
    if old == len(leaves):
        return [] if is_whole else [root(leaves)]
    k = split(leaves)
    if old <= k:
        return [*consistency_proof(old, leaves[:k], is_whole), root(leaves[k:])]
    return [*consistency_proof(old - k, leaves[k:], is_whole=False), root(leaves[:k])]


def damaged(proof):
    yield [*proof, bytes(32)]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], bytes(32), *proof[place + 1 :]]


def test_merkle_roots():
    tree = merkle.Frontier()
    for size, leaf in enumerate(LEAVES):
        assert tree.root() == root(LEAVES[:size])
        tree.append(merkle.leaf_hash(leaf))


def test_merkle_proofs():
    for size in range(1, len(LEAVES) + 1):
        leaves = LEAVES[:size]
        top = root(leaves)
        for index in range(size):
            leaf, path = merkle.leaf_hash(leaves[index]), audit_path(index, leaves)
            assert merkle.includes(top, size, leaf, index, path)
            assert not merkle.includes(top, size, leaf, index + 1, path)
            assert not any(merkle.includes(top, size, leaf, index, each) for each in damaged(path))

            old = index + 1
            old_top, proof = root(leaves[:old]), consistency_proof(old, leaves)
            assert merkle.extends(top, size, old_top, old, proof)
            assert not merkle.extends(top, size, bytes(32), old, proof)
            assert not any(merkle.extends(top, size, old_top, old, each) for each in damaged(proof))


def test_signed_notes():
    name, seed, text = "example.org/log", bytes(range(32)), "Two lines\nof text.\n"
    private = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
    public = b"\1" + private.public_key().public_bytes_raw()
    id = hashlib.sha256(f"{name}\n".encode() + public).digest()[:4]
    note = f"{text}\n— {name} {b64encode(id + private.sign(text.encode())).decode()}\n"
    key = notes.VerifierKey.parse(f"{name}+{id.hex()}+{b64encode(public).decode()}")

    assert notes.Signer(name, seed).sign(text) == note
    assert key.open(note) == key.open(f"{note}— witness {b64encode(bytes(68)).decode()}\n") == text
    for wrong in (note.replace("Two", "Ten"), note.rstrip(), text, notes.Signer(name, bytes(32)).sign(text)):
        with pytest.raises(notes.InvalidNote):
            key.open(wrong)


PARTY, CHALLENGE = assertions.RelyingParty("example.org", "https://example.org"), bytes(range(32))


def new_key(algorithm):
    """A COSE public key, and a function that signs with its private half."""
    if algorithm == "EdDSA":
        key = ed25519.Ed25519PrivateKey.generate()
        return {1: 1, 3: -8, -1: 6, -2: key.public_key().public_bytes_raw()}, key.sign
    if algorithm == "RS256":
        key = rsa.generate_private_key(65537, 2048)
        cose = {1: 3, 3: -257, -1: key.public_key().public_numbers().n.to_bytes(256), -2: (65537).to_bytes(3)}
        return cose, lambda data: key.sign(data, padding.PKCS1v15(), hashes.SHA256())
    number, curve_number, curve, digest, width = {
        "ES256": (-7, 1, ec.SECP256R1(), hashes.SHA256(), 32),
        "ES384": (-35, 2, ec.SECP384R1(), hashes.SHA384(), 48),
        "ES512": (-36, 3, ec.SECP521R1(), hashes.SHA512(), 66),
    }[algorithm]
    key = ec.generate_private_key(curve)
    point = key.public_key().public_numbers()
    cose = {1: 2, 3: number, -1: curve_number, -2: point.x.to_bytes(width), -3: point.y.to_bytes(width)}
    return cose, lambda data: key.sign(data, ec.ECDSA(digest))


@pytest.mark.parametrize("algorithm", ["ES256", "ES384", "ES512", "EdDSA", "RS256"])
def test_webauthn_assertions_of_every_algorithm(algorithm):
    cose, sign = new_key(algorithm)
    credential = Passkey(PARTY.origin).get(assertions.request_options(PARTY, CHALLENGE))
    response, holder = credential["response"], {"person": "anyone", "public_key": b64url(cbor2.dumps(cose))}
    signed = (
        from_b64url(response["authenticatorData"]) + hashlib.sha256(from_b64url(response["clientDataJSON"])).digest()
    )

    response["signature"] = b64url(sign(signed))
    assert assertions.verify_assertion(PARTY, CHALLENGE, credential, **holder).credential_id == credential["id"]
    response["signature"] = b64url(sign(signed + b"."))
    with pytest.raises(assertions.InvalidCredential):
        assertions.verify_assertion(PARTY, CHALLENGE, credential, **holder)


@pytest.mark.parametrize(
    "flaw",
    [{"flags": PRESENT}, {"crossOrigin": True}, {"origin": "https://example.com"}, {"challenge": b64url(bytes(32))}],
    ids=lambda flaw: next(iter(flaw)),
)
def test_webauthn_ceremonies_with_one_flaw(flaw):
    passkey = Passkey(PARTY.origin)
    creation = assertions.creation_options(PARTY, CHALLENGE, "anyone", "Anyone", [])
    request = assertions.request_options(PARTY, CHALLENGE)
    registered = assertions.verify_registration(PARTY, CHALLENGE, passkey.create(creation))
    holder = {"person": "anyone", "public_key": registered.public_key}
    assert assertions.verify_assertion(PARTY, CHALLENGE, passkey.get(request), **holder).credential_id == passkey.id

    with pytest.raises(assertions.InvalidCredential):
        assertions.verify_registration(PARTY, CHALLENGE, passkey.create(creation, **flaw))
    with pytest.raises(assertions.InvalidCredential):
        assertions.verify_assertion(PARTY, CHALLENGE, passkey.get(request, **flaw), **holder)
