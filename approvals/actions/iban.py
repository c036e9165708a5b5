import re
from functools import lru_cache

import schwifty
from schwifty import exceptions

from approvals.core import text

# What surrounds the characters of an IBAN that was typed, or copied out of a PDF.
_SPACING = re.compile(r"[\s\-\u00ad\u200b\u2060\ufeff]+")


def normalise(given: str) -> str:
    compact = _SPACING.sub("", given)
    # Checked before upper-casing, which turns some other letters into ASCII ones.
    if not (compact.isascii() and compact.isalnum()) or len(compact) > 34:
        raise ValueError(f'"{text.one_line(given, 50)}" is not an IBAN, which is up to 34 letters and digits')
    try:
        return _checked(compact)
    except exceptions.InvalidChecksumDigits:
        raise ValueError("The IBAN's checksum is wrong, so it was mistyped. Check it against the source") from None
    except exceptions.SchwiftyException as error:
        raise ValueError(f"This is not a valid IBAN: {error}") from None


@lru_cache(4096)
def _checked(compact: str) -> str:
    return str(schwifty.IBAN(compact))


def grouped(iban: str) -> str:
    return " ".join(iban[start : start + 4] for start in range(0, len(iban), 4))
