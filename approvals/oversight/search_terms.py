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
FROM_ACCOUNT, COUNTED = "o:", "#:"
_KEPT = (AGENT, PERSON, ACTION, CURRENCY, FINGERPRINT, FLAG, FROM_ACCOUNT, COUNTED)
KEPT_AFTER_ERASURE = f"^({'|'.join(_KEPT)})"

HASTY, BY_POLICY, NOT_EVALUABLE, WARNED = "hasty", "by_policy", "not_evaluable", "warned"

MAX_TERMS = 4000  # of one proposal, however often it is revised: PostgreSQL keeps at most 1 MB of them
MAX_WORDS = 1000  # of one revision
MAX_CHARACTERS = 50_000
MAX_WORD_LENGTH = 32

_WORD = re.compile(r"[^\W_]+")
_ABBREVIATION = re.compile(r"(?<!\w)(?:[^\W\d_](?:\. ?|/))+[^\W\d_](?!\w)")


def words(text: str) -> list[str]:
    """The same whatever the case and the accents. "B.V." is the one word "bv"."""
    return _split(_ABBREVIATION.sub(lambda letters: "".join(_WORD.findall(letters[0])), _fold(text)))


def _fold(text: str) -> str:
    folded = text[:MAX_CHARACTERS]
    if not folded.isascii():
        folded = "".join(each for each in unicodedata.normalize("NFKD", folded) if not unicodedata.combining(each))
    return folded.casefold()


def _split(folded: str) -> list[str]:
    return [word[:MAX_WORD_LENGTH] for word in _WORD.findall(folded)]


def of_text(kind: str, text: str) -> set[str]:
    """An abbreviation is found by its letters too."""
    folded = _fold(text)
    joined = ["".join(_split(letters))[:MAX_WORD_LENGTH] for letters in _ABBREVIATION.findall(folded)]
    return {kind + word for word in islice(dict.fromkeys([*_split(folded), *joined]), MAX_WORDS)}


def of_revision(document: JSON, claims: JSON, summary: str, model: str) -> set[str]:
    claimed = [claims.get(key) for key in ("text", "rationale", "run")]
    names = [file["name"] for file in document["attachments"]]
    found = of_text(WORD, " ".join(strings([summary, names, document["parameters"], claimed])))
    found |= of_text(MODEL, model)
    if payment := payment_of(document):
        found |= of_text(PAYEE, payment.payee) | {ACCOUNT + word for word in accounts.search_words(payment.account)}
    return found


def outliving_a_revision(terms: set[str]) -> set[str]:
    """Without the payee, also as mere words, and all else that only the present revision is found by."""
    payee = {word for term in terms if term.startswith((PAYEE, ACCOUNT)) for word in of_text(WORD, term[2:])}
    replaced = (PAYEE, ACCOUNT, MODEL, ACTION, CURRENCY, FROM_ACCOUNT)
    return {term for term in terms - payee if not term.startswith(replaced)}


def within_limit(terms: set[str]) -> list[str]:
    """Words are the first to be left out."""
    if len(terms) <= MAX_TERMS:
        return list(terms)
    return sorted(terms, key=lambda term: (term.startswith(WORD), term.startswith(FINGERPRINT), term))[:MAX_TERMS]


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)
    elif value is not None:
        yield str(value)
