"""The classes that every action extends. The rest of the console knows an action through these alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import date

from approvals.actions import accounts, money
from approvals.core import exceptions, text, validation
from audit.proof.canonical import JSON

SUMMARY_LENGTH = 160
PARAMETERS = ("parameters",)  # the path under which errors in parameters are reported


@dataclass(frozen=True)
class Payment:
    """The money that a proposal moves. Budgets, totals, duplicates, payees, search and pages all read this."""

    amount: int  # in minor units
    currency: str
    payee: str  # the name. This and the account are empty if the action names no payee
    account: str  # the payee's, as a key from accounts.key_of
    reference: str = ""
    execute_on: date | None = None
    invoice_number: str = ""
    due_date: date | None = None
    metadata: dict[str, str] = field(default_factory=dict, hash=False)
    has_payee_name: bool = True  # false where `payee` is only an identifier, such as a customer number
    request_digest: str = ""  # with no payee: the same for the same action and parameters, to find duplicates by

    def __post_init__(self) -> None:
        # Zero would pass every money control, and a negative amount would refill a budget.
        if not 0 < self.amount <= money.MAX_MINOR_UNITS:
            detail = f"An amount must be more than zero, and at most {money.MAX_MINOR_UNITS} minor units."
            raise exceptions.InvalidInput((PARAMETERS, detail))

    @property
    def display_account(self) -> str:
        return accounts.display(self.account)

    @property
    def account_fields(self) -> dict[str, str]:
        return accounts.fields_of(self.account)

    @property
    def decimal_amount(self) -> str:
        return money.decimal_text(self.amount, self.currency)


class Action(ABC):
    """Something that an agent can propose. Every method but `normalise` takes normalised parameters."""

    name: str
    parameters_model: type[validation.StrictModel]
    template = "actions/base.html"
    # Those that the template shows itself. Pages list all the others after it, so that none can go unseen.
    template_parameters: frozenset[str] = frozenset()
    is_tool_call = False  # its parameters are "tool" and "arguments"
    no_allowance_reason = ""  # if set, no allowance may cover it, and a policy that tries is told this

    def schema(self) -> JSON:
        """The JSON Schema of the parameters."""
        return self.parameters_model.model_json_schema()

    def normalise(self, parameters: JSON) -> JSON:
        """The one spelling that is shown, signed and executed. Raises InvalidInput rather than guess."""
        return validation.validate(self.parameters_model, parameters, PARAMETERS).model_dump(exclude_none=True)

    def target(self, parameters: JSON) -> JSON:
        """What it adds to the document's target, or changes in it. That is signed, and checked again at dispatch."""
        return {}

    def check_attachments(self, attachments: list[JSON]) -> None:  # noqa: B027
        """Raises InvalidInput if the action cannot be carried out with these attachments."""

    @abstractmethod
    def summary(self, parameters: JSON) -> str:
        """Says what would happen, for lists and notifications. `summary_line` makes one safe, short line of it."""

    def payment(self, parameters: JSON) -> Payment | None:
        """The money that it moves, if any. This is the one definition of a payment."""
        return None

    @property
    def moves_money(self) -> bool:
        """Whether it defines `payment`. A policy needs to know when it is loaded, before there are any parameters."""
        return type(self).payment is not Action.payment

    def with_payment(self, parameters: JSON, payment: Payment) -> JSON:
        """The same parameters with another amount, payee and account. Drills are made with it."""
        raise NotImplementedError(f"{self.name} is not a PaymentAction.")


class PaymentAction(Action):
    """An action that moves money. With these two methods it has every money control and display.

    To let an agent make the same payment twice on purpose, give it the parameter `duplicate_of: fields.DuplicateOf`.
    """

    template = "actions/payment.html"

    @abstractmethod
    def payment(self, parameters: JSON) -> Payment: ...

    @abstractmethod
    def with_payment(self, parameters: JSON, payment: Payment) -> JSON: ...

    def summary(self, parameters: JSON) -> str:
        payment = self.payment(parameters)
        return f"{money.display(payment.amount, payment.currency)} to {payment.payee}"


def summary_line(summary: str) -> str:
    return text.one_line(summary, SUMMARY_LENGTH)
