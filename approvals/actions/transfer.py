import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from approvals import refusals, text
from approvals.actions import iban, money
from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH, Gist
from audit.proof.canonical import JSON

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _one_line(value: str) -> str:
    value = value.strip()
    if found := _CONTROL.search(value):
        raise ValueError(f"This must be one line of text, without {text.visible(found[0])}")
    return value


def _not_blank(value: str) -> str:
    if not value:
        raise ValueError("This must not be empty")
    return value


Name = Annotated[str, Field(max_length=200), AfterValidator(_one_line), AfterValidator(_not_blank)]
Currency = Annotated[str, AfterValidator(money.currency_code)]
Iban = Annotated[str, AfterValidator(iban.normalise)]


class Payee(refusals.Schema):
    name: Name
    iban: Iban


class Parameters(refusals.Schema):
    currency: Currency
    amount: str = Field(description='Such as "1250.00". An exact JSON number will do.')
    payee: Payee
    reference: Annotated[str, Field(max_length=1000), AfterValidator(_one_line)] | None = None

    @field_validator("amount", mode="plain", json_schema_input_type=str | float)
    @classmethod
    def _in_decimal_places_of_currency(cls, amount: Any, info: ValidationInfo) -> str:
        if isinstance(amount, bool) or not isinstance(amount, str | int | float):
            raise ValueError('An amount is a string such as "1250.00", or a number')
        currency = info.data.get("currency")
        return money.decimal_text(money.minor_units(amount, currency), currency) if currency else ""


class Transfer:
    name = "payment.transfer"

    def schema(self) -> JSON:
        return Parameters.model_json_schema()

    def normalise(self, parameters: JSON) -> JSON:
        return refusals.validate(Parameters, parameters, PARAMETERS).model_dump(exclude_none=True)

    def gist(self, parameters: JSON) -> Gist:
        currency, payee = parameters["currency"], parameters["payee"]
        amount = int(parameters["amount"].replace(".", ""))
        summary = text.line(f"{money.display(amount, currency)} to {payee['name']}", SUMMARY_LENGTH)
        return Gist(summary, amount, currency, payee["name"], payee["iban"], parameters.get("reference", ""))
