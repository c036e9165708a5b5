"""Amounts. They are exact or they are refused; inside the console they are whole minor units."""

import re
from decimal import Decimal
from functools import cache

import iso4217
from babel import numbers

from approvals.core import text

MAX_MINOR_UNITS = 10**15 - 1

# ISO 4217 decides, as it does for banks. Locale data has HUF, IDR and others without their decimals.
_DECIMALS: dict[str, int] = {c.code: c.exponent for c in iso4217.Currency if c.exponent is not None}

_PLAIN = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<mark>[,.'\u2019 \u00a0\u202f\u2009])[0-9]{3}(?:(?P=mark)[0-9]{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<fraction>[0-9]+))?"
)
_ONE_GROUP = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def currency_code(given: str) -> str:
    code = given.strip().upper()
    if not given.isascii() or code not in _DECIMALS:
        raise ValueError(f'"{text.one_line(given, 20)}" is not an ISO 4217 currency code, such as "EUR"')
    return code


def minor_units(given: str | int | float, currency: str, *, least: int = 1) -> int:
    decimals = _DECIMALS[currency]
    if isinstance(given, str):
        whole, fraction = _split_digits(given.strip(), decimals)
    else:
        whole, _, fraction = format(Decimal(repr(given)), "f").partition(".")
    if len(fraction.rstrip("0")) > decimals:
        raise ValueError(f"{currency} has {decimals or 'no'} decimal places, and an amount is never rounded")
    digits = whole.lstrip("0") + fraction.ljust(decimals, "0")[:decimals]
    if len(digits) > len(str(MAX_MINOR_UNITS)):
        raise ValueError(f"An amount can be at most {decimal_text(MAX_MINOR_UNITS, currency)} {currency}")
    if (units := int(digits or 0)) < least:
        raise ValueError("An amount must be more than zero")
    return units


def _split_digits(given: str, decimals: int) -> tuple[str, str]:
    """The digits before and after the decimal point. Raises ValueError if there could be two readings."""
    plain, grouped = _PLAIN.fullmatch(given), _GROUPED.fullmatch(given)
    if _ONE_GROUP.fullmatch(given) and not (plain and decimals == 3):
        cause = "is ambiguous: its separator could mark thousands or decimals"
    elif plain:
        return plain[1], plain[2] or ""
    elif grouped:
        return grouped["whole"].replace(grouped["mark"], ""), grouped["fraction"] or ""
    elif given.startswith("-"):
        cause = "is negative, and an amount must be more than zero"
    elif "," in given:
        cause = "is ambiguous: a comma marks thousands for some and decimals for others"
    else:
        cause = "is not an amount"
    example = f"{1250:.{decimals}f}"
    raise ValueError(
        f'"{text.one_line(given, 40)}" {cause}. Write digits, with a point before any decimals: "{example}"'
    )


def decimal_text(units: int, currency: str) -> str:
    """As documents hold it: 1250.00"""
    return format(Decimal(units).scaleb(-_DECIMALS[currency]), "f")


def from_decimal(amount: Decimal, currency: str) -> int:
    """For sums and banks' amounts, which may be nothing or very large."""
    return int(amount.scaleb(_DECIMALS[currency]))


def display(units: int, currency: str) -> str:
    """As people read it: €1,250.00"""
    sign = "\u2212" if units < 0 else ""
    return sign + _symbol(currency) + format(Decimal(abs(units)).scaleb(-_DECIMALS[currency]), ",f")


@cache
def _symbol(currency: str) -> str:
    symbol = numbers.get_currency_symbol(currency, "en")
    return symbol + " " if symbol[-1].isalpha() else symbol
