"""Costs are in whatever unit an operator and their agents agree on, to six decimal places."""

import re
from decimal import Decimal

_PLACES = 6


def to_millionths(given: object) -> int:
    written = format(Decimal(repr(given)), "f") if type(given) in (int, float) else str(given).strip()
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,30})?", written):
        raise ValueError('A cost is a number from 0 to under a billion, such as "0.0125"')
    # Upwards, so that no number of tiny steps is free.
    return int(Decimal(written).scaleb(_PLACES).to_integral_value("ROUND_CEILING"))


def to_text(units: int) -> str:
    return format(Decimal(units).scaleb(-_PLACES).normalize(), "f")
