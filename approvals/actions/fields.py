"""Kinds of parameter that several actions take."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo

from approvals.actions import accounts, money
from approvals.core import text

_BREAK = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")


def _one_line(value: str) -> str:
    value = _NO_BREAK_SPACE.sub(" ", value).strip()
    if found := _BREAK.search(value):
        raise ValueError(f"This must be one line of text, without {text.escape_hidden(found[0])}")
    return value


def _not_blank(value: str) -> str:
    if all(map(text.is_hidden, value)):
        raise ValueError("This must not be empty")
    return value


def parse_day(given: object) -> date:
    try:
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", written := str(given).strip()):
            return date.fromisoformat(written)
    except ValueError:
        pass
    raise ValueError("Write a date as year, month and day, such as 2027-06-30")


def _amount(given: Any, info: ValidationInfo) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise ValueError('An amount is a string such as "1250.00", or a number')
    currency = info.data.get("currency")  # absent if it was refused, and then so is the whole model
    return money.decimal_text(money.minor_units(given, currency), currency) if currency else ""


Day = Annotated[str, AfterValidator(lambda given: parse_day(given).isoformat())]
Line = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_one_line), AfterValidator(_not_blank)]
ExactName = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
Currency = Annotated[str, AfterValidator(money.currency_code)]
# In the decimal places of the model's `currency`, which must be declared before it.
Amount = Annotated[
    str,
    PlainValidator(_amount, json_schema_input_type=str | float),
    Field(description='Such as "1250.00". An exact JSON number will do.'),
]
Account = Annotated[str, AfterValidator(accounts.normalise)]
ProposalId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
DuplicateOf = Annotated[ProposalId | None, Field(description="An unresolved duplicate, if paying twice is meant.")]
