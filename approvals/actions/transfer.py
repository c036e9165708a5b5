"""A bank transfer to a named payee."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from approvals.actions import accounts
from approvals.actions.base import Payment, PaymentAction
from approvals.actions.fields import AccountFields, Amount, Currency, Day, DuplicateOf, Line, Name
from approvals.core import validation
from audit.proof.canonical import JSON

MAX_METADATA = 20


def _metadata_key(key: str) -> str:
    """Never trimmed, or two keys could become one."""
    if key != key.strip() or not key.isprintable():
        raise ValueError("A key is one line of text, with no space around it")
    return key


MetadataKey = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_metadata_key)]


class Payee(validation.StrictModel, AccountFields):
    """A name, and `iban` alone or `account_number` with one of `routing_number`, `sort_code` and `bic`."""

    name: Name


class Parameters(validation.StrictModel):
    currency: Currency
    amount: Amount
    payee: Payee
    reference: Line | None = None
    invoice_number: Name | None = Field(None, description="The payee's own. A second payment of it is a warning.")
    due_date: Day | None = Field(None, description="For reviewers and the record. It does not delay the payment.")
    metadata: Annotated[dict[MetadataKey, Line], Field(max_length=MAX_METADATA)] | None = Field(
        None, description="Such as ledger codes."
    )
    from_account: Name | None = Field(None, description="The name or IBAN of a paying account that policy lists.")
    execute_on: Day | None = Field(None, description="It is not sent before this day, in the company's time zone.")
    duplicate_of: DuplicateOf = None


class Transfer(PaymentAction):
    name = "payment.transfer"
    parameters_model = Parameters
    template = "actions/transfer.html"
    template_parameters = frozenset(Parameters.model_fields)

    def check(self, parameters: JSON) -> None:
        """Raises InvalidInput if the executor cannot carry this transfer."""

    def payment(self, parameters: JSON) -> Payment:
        return Payment(
            amount=int(parameters["amount"].replace(".", "")),  # it has exactly the decimal places of its currency
            currency=parameters["currency"],
            payee=parameters["payee"]["name"],
            account=accounts.key_of(parameters["payee"]),
            reference=parameters.get("reference", ""),
            execute_on=date.fromisoformat(parameters["execute_on"]) if "execute_on" in parameters else None,
            invoice_number=parameters.get("invoice_number", ""),
            due_date=date.fromisoformat(parameters["due_date"]) if "due_date" in parameters else None,
            metadata=parameters.get("metadata", {}),
        )

    def with_payment(self, parameters: JSON, payment: Payment) -> JSON:
        payee = {"name": payment.payee, **accounts.fields_of(payment.account)}
        return parameters | {"amount": payment.decimal_amount, "payee": payee}
