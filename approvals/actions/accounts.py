"""Accounts. The rest of the console holds an account as its key: an opaque string.

    DE89370400440532013000     an IBAN
    us:021000021:123456789     a routing number and an account number
    uk:601613:31926819         a sort code and an account number
    bic:BOTKJPJT:1234567       a BIC and an account number
    id:cus_42                  whom an operator's action pays, where that is not a bank account

Totals, duplicates and the payee register are stored under these keys, so the key of an account must never change.
A UK account has two keys, as its IBAN cannot be worked out from its sort code. `identity` is the same for both.
"""

import random
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple

import schwifty

from approvals.actions import account_numbers

LABEL = "Account"  # what forms and pages call an account of any kind


class Scheme(NamedTuple):
    """A way to name an account by a bank's code and an account number."""

    prefix: str
    label: str
    normalise_code: Callable[[str], str]
    normalise_number: Callable[[str], str]


# By the name of the field that holds the bank's code
SCHEMES = {
    "routing_number": Scheme("us", "Routing", account_numbers.routing_number, account_numbers.us_account_number),
    "sort_code": Scheme("uk", "Sort code", account_numbers.sort_code, account_numbers.uk_account_number),
    "bic": Scheme("bic", "BIC", account_numbers.bic, account_numbers.other_account_number),
}
FIELDS = ("iban", *SCHEMES, "account_number")
CHOICES = "Give iban alone, or account_number with one of routing_number (US), sort_code (UK) and bic"

_FIELD_OF_PREFIX = {scheme.prefix: field for field, scheme in SCHEMES.items()}
_NUMBERED_KEY = re.compile(r"(us|uk|bic):([A-Z0-9]+):([A-Z0-9]+)")
_IDENTIFIER = "id:"
_UK_IBAN = re.compile(r"GB[0-9]{2}[A-Z]{4}([0-9]{6})([0-9]{8})")
_IBAN_START = re.compile(r"[A-Za-z]{2}[0-9]{2}")
_PARTIAL_ACCOUNT = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{4,30}|[0-9]{6,26}")
_IBAN_IN_GROUPS = re.compile(r"[A-Za-z]{2}[0-9]{2}( [A-Za-z0-9]{1,4})+")


def normalise(given: str) -> str:
    """The key of an IBAN, however it was spelt. Raises ValueError if it is not valid."""
    return account_numbers.iban(given)


def key_of(fields: Mapping[str, str | None]) -> str:
    """The key of the account that these FIELDS name, however they are spelt. Raises ValueError if they name none."""
    given = {name: value for name in FIELDS if (value := fields.get(name)) is not None}
    if given.keys() == {"iban"}:
        return normalise(given["iban"])
    for field, scheme in SCHEMES.items():
        if given.keys() == {field, "account_number"}:
            code, number = scheme.normalise_code(given[field]), scheme.normalise_number(given["account_number"])
            if field == "bic" and account_numbers.has_iban_shape(number):
                return number
            if field == "bic" and code[4:6] == "GB" and re.fullmatch(r"[0-9]{14}", number):
                return f"uk:{number[:6]}:{number[6:]}"
            return f"{scheme.prefix}:{code}:{number}"
    raise ValueError(CHOICES)


def identifier_key(identifier: str) -> str:
    """The key of a payee that is known by a customer number or the like. An IBAN stays an IBAN."""
    try:
        return normalise(identifier)
    except ValueError:
        return _IDENTIFIER + " ".join(unicodedata.normalize("NFKC", identifier).casefold().split())


def is_identifier(key: str) -> bool:
    return key.startswith(_IDENTIFIER)


def fields_of(key: str) -> dict[str, str]:
    """The fields that name this account in a form or a proposal."""
    if match := _NUMBERED_KEY.fullmatch(key):
        return {_FIELD_OF_PREFIX[match[1]]: match[2], "account_number": match[3]}
    return {"identifier": key.removeprefix(_IDENTIFIER)} if is_identifier(key) else {"iban": key}


def identity(key: str) -> str:
    """The same for all keys of one account. For a UK IBAN, it is the key of the sort code and number inside it."""
    return f"uk:{match[1]}:{match[2]}" if (match := _UK_IBAN.fullmatch(key)) else key


def uk_iban_ending(key: str) -> str:
    """For the key of a sort code and number, the 14 digits that the account's IBAN ends in. Otherwise empty."""
    return "".join(fields.values()) if "sort_code" in (fields := fields_of(key)) else ""


def normalise_debited(given: str) -> str:
    """The key of the account that pays, which a policy may also call by a name of its own."""
    compact = "".join(given.split())
    return normalise(compact) if _IBAN_START.match(compact) else compact


def display(key: str) -> str:
    """The account as people read it."""
    if match := _NUMBERED_KEY.fullmatch(key):
        field = _FIELD_OF_PREFIX[match[1]]
        code = _in_groups(match[2], 2, "-") if field == "sort_code" else match[2]
        return f"{SCHEMES[field].label} {code}, account {match[3]}"
    return _in_groups(key, 4, " ") if _IBAN_START.match(key) else key.removeprefix(_IDENTIFIER)


def _in_groups(characters: str, size: int, separator: str) -> str:
    return separator.join(characters[start : start + size] for start in range(0, len(characters), size))


def undo_display(typed: str) -> str:
    """Turns a displayed IBAN, the start of one, or a sort code back into one word. Other text is returned as it is."""
    if re.fullmatch(r"[0-9]{2}-[0-9]{2}-[0-9]{2}( [0-9]+)?", typed):
        return typed.replace("-", "")
    return typed.replace(" ", "") if _IBAN_IN_GROUPS.fullmatch(typed) else typed


def key_prefix(typed: str) -> str:
    """How the `search_words` begin that a search for this whole or partial account should find."""
    unlabelled = re.sub(r"^(?:Routing|Sort code|BIC) (\S+), account ", r"\1", typed.strip())
    return "".join(filter(str.isalnum, unlabelled)).upper()


def search_words(key: str) -> set[str]:
    """What a search finds this account by: the whole of it in each spelling, and its account number alone."""
    spellings = [fields_of(key), fields_of(identity(key))]
    words = ["".join(fields.values()) for fields in spellings] + [spellings[1].get("account_number", "")]
    return set(filter(None, map(key_prefix, words)))


def could_be_account(typed: str) -> bool:
    """Whether free text in a search box may be an account, or the start of one."""
    return bool(_PARTIAL_ACCOUNT.fullmatch(key_prefix(typed)))


def random_like(key: str) -> str:
    """The key of a valid, made-up account of the same kind, for a drill."""
    if match := _NUMBERED_KEY.fullmatch(key):
        return f"{match[1]}:{match[2]}:{random.randrange(10**7, 10**8)}"
    return str(schwifty.IBAN.random(country_code=random.choice(["DE", "NL", "AT"])))
