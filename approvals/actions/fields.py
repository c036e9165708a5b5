"""Kinds of parameter that several actions take."""

import re
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, PlainValidator, ValidationInfo, field_validator, model_validator

from approvals.actions import account_numbers, accounts, money
from approvals.core import text

_BREAK = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")


def one_line(value: str) -> str:
    value = _NO_BREAK_SPACE.sub(" ", value).strip()
    if found := _BREAK.search(value):
        raise ValueError(f"This must be one line of text, without {text.escape_hidden(found[0])}")
    return value


def not_blank(value: str) -> str:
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
Line = Annotated[str, Field(max_length=1000), AfterValidator(one_line)]
Name = Annotated[str, Field(max_length=200), AfterValidator(one_line), AfterValidator(not_blank)]
ExactName = Annotated[str, Field(max_length=200), AfterValidator(not_blank)]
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


def optional(description: str) -> Any:
    """A field that is left out of the parameters unless it was given."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class AccountFields(BaseModel):
    """A bank account: `iban` alone, or `account_number` with one of `routing_number`, `sort_code` and `bic`."""

    iban: Account | None = optional("Alone.")
    routing_number: Annotated[str, AfterValidator(account_numbers.routing_number)] | None = optional("In the US.")
    sort_code: Annotated[str, AfterValidator(account_numbers.sort_code)] | None = optional("In the UK.")
    bic: Annotated[str, AfterValidator(account_numbers.bic)] | None = optional("Anywhere else.")
    account_number: str | None = optional("With routing_number, sort_code or bic.")

    @field_validator(*accounts.SCHEMES, "account_number")
    @classmethod
    def _not_beside_iban(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is not None and info.data.get("iban"):
            raise ValueError("An IBAN names the account by itself. Remove this")
        return value

    @field_validator("account_number")
    @classmethod
    def _normalise_number(cls, number: str | None, info: ValidationInfo) -> str | None:
        schemes = [scheme for field, scheme in accounts.SCHEMES.items() if info.data.get(field)]
        return schemes[0].normalise_number(number) if number is not None and len(schemes) == 1 else number

    @model_validator(mode="after")
    def _names_one_account(self) -> Self:
        self.account_key()
        return self

    def account_key(self) -> str:
        return accounts.key_of(self.__dict__)
