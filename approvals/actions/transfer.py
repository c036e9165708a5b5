"""A bank transfer to a named payee."""

from datetime import date

from pydantic import Field

from approvals.actions import accounts
from approvals.actions.base import Payment, PaymentAction
from approvals.actions.fields import AccountFields, Amount, Currency, Day, DuplicateOf, Line, Name
from approvals.core import validation
from audit.proof.canonical import JSON


class Payee(validation.StrictModel, AccountFields):
    """A name, and `iban` alone or `account_number` with one of `routing_number`, `sort_code` and `bic`."""

    name: Name


class Parameters(validation.StrictModel):
    currency: Currency
    amount: Amount
    payee: Payee
    reference: Line | None = None
    execute_on: Day | None = Field(None, description="It is not sent before this day, in the company's time zone.")
    duplicate_of: DuplicateOf = None


class Transfer(PaymentAction):
    name = "payment.transfer"
    parameters_model = Parameters
    template = "actions/transfer.html"
    template_parameters = frozenset({"amount", "currency", "payee", "reference", "execute_on", "duplicate_of"})

    def payment(self, parameters: JSON) -> Payment:
        return Payment(
            amount=int(parameters["amount"].replace(".", "")),  # it has exactly the decimal places of its currency
            currency=parameters["currency"],
            payee=parameters["payee"]["name"],
            account=accounts.key_of(parameters["payee"]),
            reference=parameters.get("reference", ""),
            execute_on=date.fromisoformat(parameters["execute_on"]) if "execute_on" in parameters else None,
        )

    def with_payment(self, parameters: JSON, payment: Payment) -> JSON:
        payee = {"name": payment.payee, **accounts.fields_of(payment.account)}
        return parameters | {"amount": payment.decimal_amount, "payee": payee}
