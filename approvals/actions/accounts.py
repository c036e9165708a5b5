"""Bank accounts. The rest of the console holds an account as its key: an opaque string, one for each account.

Totals, duplicates and the payee register are stored under these keys, so the key of an account must never change.
The key of an IBAN is the IBAN in upper case, without spaces.
"""

import random
import re
from functools import lru_cache

import schwifty
from schwifty import exceptions

from approvals.core import text

LABEL = "IBAN"  # what forms and pages call an account

# What surrounds the characters of an IBAN that was typed, or copied out of a PDF.
_SPACING = re.compile(r"[\s\-\u00ad\u200b\u2060\ufeff]+")
_IBAN_START = re.compile(r"[A-Za-z]{2}[0-9]{2}")
_PARTIAL_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{4,30}")
_IBAN_IN_GROUPS = re.compile(r"[A-Za-z]{2}[0-9]{2}( [A-Za-z0-9]{1,4})+")


def normalise(given: str) -> str:
    """The key of an account, however it was spelt. Raises ValueError if it is not a valid account."""
    compact = _SPACING.sub("", given)
    # Checked before upper-casing, which turns some other letters into ASCII ones.
    if not (compact.isascii() and compact.isalnum()) or len(compact) > 34:
        raise ValueError(f'"{text.one_line(given, 50)}" is not an IBAN, which is up to 34 letters and digits')
    try:
        return _validate_iban(compact)
    except exceptions.InvalidChecksumDigits:
        raise ValueError("The IBAN's checksum is wrong, so it was mistyped. Check it against the source") from None
    except exceptions.SchwiftyException as error:
        raise ValueError(f"This is not a valid IBAN: {error}") from None


@lru_cache(4096)
def _validate_iban(compact: str) -> str:
    return str(schwifty.IBAN(compact))


def normalise_debited(given: str) -> str:
    """The key of the account that pays, which a policy may also call by a name of its own."""
    compact = "".join(given.split())
    return normalise(compact) if _IBAN_START.match(compact) else compact


def display(key: str) -> str:
    """The account as people read it."""
    if not _IBAN_START.match(key):
        return key
    return " ".join(key[start : start + 4] for start in range(0, len(key), 4))


def undo_display(typed: str) -> str:
    """Turns a displayed account, or the start of one, back into one word. Any other text is returned as it is."""
    return typed.replace(" ", "") if _IBAN_IN_GROUPS.fullmatch(typed) else typed


def key_prefix(typed: str) -> str:
    """How the keys begin that a search for this whole or partial account should find."""
    return "".join(filter(str.isalnum, typed)).upper()


def could_be_account(typed: str) -> bool:
    """Whether free text in a search box may be an account, or the start of one."""
    return bool(_PARTIAL_IBAN.fullmatch(key_prefix(typed)))


def random_like(key: str) -> str:
    """The key of a valid, made-up account of the same kind, for a drill."""
    return str(schwifty.IBAN.random(country_code=random.choice(["DE", "NL", "AT"])))
