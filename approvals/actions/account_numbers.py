"""The parts of a bank account. Each function returns the one spelling, or raises ValueError with the cause."""

import re
from functools import lru_cache

import schwifty
from schwifty import exceptions
from stdnum.us import rtn

from approvals.core import text

# What surrounds the characters of a number that was typed, or copied out of a PDF.
_SPACING = re.compile(r"[\s\-\u00ad\u200b\u2010-\u2015\u2060\u2212\ufeff]+")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as East Asian keyboards type ASCII
_IBAN_LABEL = re.compile(r"^IBAN:?", re.IGNORECASE | re.ASCII)
_STORED_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{1,30}")
_DOTTED_SORT_CODE = re.compile(r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}")
# Federal Reserve districts, the same for thrifts and for electronic payments, the government, and traveller's cheques.
_ROUTING_PREFIX = re.compile(r"0[0-9]|1[0-2]|[26][1-9]|[37][0-2]|80")
_ZEROS = "Include any zeros at its start"


def _compact(given: str, pattern: str, expected: str) -> str:
    compact = _SPACING.sub("", given.translate(_FULL_WIDTH))
    # Checked before upper-casing, which turns some other letters into ASCII ones.
    if not re.fullmatch(pattern, compact):
        raise ValueError(f'"{text.one_line(given, 50)}" is not {expected}')
    if not compact.strip("0"):
        raise ValueError("This is all zeros. Give the real number")
    return compact.upper()


def iban(given: str) -> str:
    compact = given
    if not _STORED_IBAN.fullmatch(given):  # a list of payments reads hundreds that need no tidying
        unlabelled = _IBAN_LABEL.sub("", given.strip())
        compact = _compact(unlabelled, r"[A-Za-z0-9]{1,34}", "an IBAN, which is up to 34 letters and digits")
    try:
        return _validate_iban(compact)
    except exceptions.InvalidChecksumDigits:
        raise ValueError("The IBAN's checksum is wrong, so it was mistyped. Check it against the source") from None
    except exceptions.SchwiftyException as error:
        raise ValueError(f"This is not a valid IBAN: {error}") from None


@lru_cache(4096)
def _validate_iban(compact: str) -> str:
    return str(schwifty.IBAN(compact))


def routing_number(given: str) -> str:
    number = _compact(given, r"[0-9]{9}", f"a routing number, which is 9 digits. {_ZEROS}")
    if not rtn.is_valid(number):
        raise ValueError("The routing number's checksum is wrong, so it was mistyped. Check it against the source")
    if not _ROUTING_PREFIX.match(number):
        raise ValueError(f"No bank's routing number begins with {number[:2]}. Check it against the source")
    return number


def sort_code(given: str) -> str:
    undotted = given.replace(".", "") if _DOTTED_SORT_CODE.fullmatch(given.strip()) else given
    return _compact(undotted, r"[0-9]{6}", f"a sort code, which is 6 digits. {_ZEROS}")


def bic(given: str) -> str:
    """The branch XXX is the head office, which the first 8 characters also name."""
    code = _compact(given, r"[A-Za-z0-9]{8}([A-Za-z0-9]{3})?", "a BIC, which is 8 or 11 letters and digits")
    try:
        schwifty.BIC(code)
    except exceptions.SchwiftyException as error:
        raise ValueError(f"This is not a valid BIC: {error}") from None
    return code[:8] if code[8:] == "XXX" else code


def us_account_number(given: str) -> str:
    expected = "a US account number, which is 4 to 17 digits, and seldom letters"
    return _compact(given, r"(?=.*[0-9])[A-Za-z0-9]{4,17}", expected)


def uk_account_number(given: str) -> str:
    return _compact(given, r"[0-9]{8}", f"a UK account number, which is 8 digits. {_ZEROS}")


def other_account_number(given: str) -> str:
    expected = "an account number, which is up to 34 digits and letters"
    number = _compact(given, r"(?=.*[0-9])[A-Za-z0-9]{1,34}", expected)
    return iban(number) if has_iban_shape(number) else number


def has_iban_shape(compact: str) -> bool:
    """Whether it has the country and the form of an IBAN, whatever its checksum."""
    try:
        schwifty.IBAN(compact)
    except exceptions.SchwiftyException as error:
        return isinstance(error, exceptions.InvalidChecksumDigits)
    return True
