from datetime import date
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from approvals.actions import money
from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH, ActionSummary
from approvals.actions.fields import Currency, Day, Iban, Line, Name, ProposalId
from approvals.core import text, validation
from audit.proof.canonical import JSON


class Payee(validation.StrictModel):
    name: Name
    iban: Iban


class Parameters(validation.StrictModel):
    currency: Currency
    amount: str = Field(description='Such as "1250.00". An exact JSON number will do.')
    payee: Payee
    reference: Line | None = None
    execute_on: Day | None = Field(None, description="It is not sent before this day begins in UTC.")
    duplicate_of: ProposalId | None = Field(None, description="An unresolved twin, if paying twice is meant.")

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
        return validation.validate(Parameters, parameters, PARAMETERS).model_dump(exclude_none=True)

    def gist(self, parameters: JSON) -> ActionSummary:
        currency, payee = parameters["currency"], parameters["payee"]
        amount = int(parameters["amount"].replace(".", ""))
        summary = text.one_line(f"{money.display(amount, currency)} to {payee['name']}", SUMMARY_LENGTH)
        day = date.fromisoformat(parameters["execute_on"]) if "execute_on" in parameters else None
        return ActionSummary(
            summary, amount, currency, payee["name"], payee["iban"], parameters.get("reference", ""), day
        )
