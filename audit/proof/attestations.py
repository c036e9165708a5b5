"""The log key's signature over a whole file. Inclusion proofs cannot show that nothing was left out.

An attestation is a signed note of two lines, the format and a digest. A checkpoint has three, and begins with the
log's origin, so neither can be taken for the other.
"""

from audit.proof.content_reader import VerificationError, noun
from audit.proof.notes import InvalidNote, Signer, VerifierKey


def sign(signer: Signer, format: str, digest: str) -> str:
    return signer.sign(f"{format}\n{digest}\n")


def check(note: str, key: VerifierKey, format: str, digest: str) -> None:
    try:
        text = key.open_alone(note)
    except InvalidNote as error:
        raise VerificationError(f"The attestation does not hold. {error}") from None
    if text != f"{format}\n{digest}\n":
        raise VerificationError(
            f"This is not the {noun(format)} that the console signed: something was changed, added or removed."
        )
