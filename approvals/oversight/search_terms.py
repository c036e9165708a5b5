"""What a proposal is found by. A term is a letter that says what it is, a colon, and a value."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any

from approvals.actions import accounts, payment_of
from audit.proof.canonical import JSON

WORD, PAYEE, ACCOUNT, MODEL = "w:", "p:", "i:", "m:"
AGENT, PERSON, ACTION, CURRENCY, FINGERPRINT, FLAG = "a:", "h:", "x:", "c:", "f:", "!:"
KEPT_AFTER_ERASURE = f"^({AGENT}|{PERSON}|{ACTION}|{CURRENCY}|{FINGERPRINT}|{FLAG})"

HASTY, BY_POLICY, NOT_EVALUABLE = "hasty", "by_policy", "not_evaluable"

MAX_WORDS = 1000  # of one revision
MAX_CHARACTERS = 50_000
MAX_WORD_LENGTH = 32

_WORD = re.compile(r"[^\W_]+")


def words(text: str) -> list[str]:
    """The same whatever the case and the accents."""
    folded = text[:MAX_CHARACTERS]
    if not folded.isascii():
        folded = "".join(each for each in unicodedata.normalize("NFKD", folded) if not unicodedata.combining(each))
    return [word[:MAX_WORD_LENGTH] for word in _WORD.findall(folded.casefold())]


def of_text(kind: str, text: str) -> set[str]:
    return {kind + word for word in islice(dict.fromkeys(words(text)), MAX_WORDS)}


def of_revision(document: JSON, claims: JSON, summary: str) -> set[str]:
    parameters, profile = document["parameters"], claims.get("profile")
    claimed = [claims.get(key) for key in ("text", "rationale", "run")]
    names = [file["name"] for file in document["attachments"]]
    found = of_text(WORD, " ".join(strings([summary, names, parameters, claimed])))
    found.add(ACTION + (document["action"] or ""))
    if isinstance(profile, dict):
        found |= of_text(MODEL, profile.get("model") or "")
    if payment := payment_of(document):
        found |= of_text(PAYEE, payment.payee)
        found |= {ACCOUNT + word for word in accounts.search_words(payment.account)} | {CURRENCY + payment.currency}
    return found


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)
    elif value is not None:
        yield str(value)
