"""Reads a payment out of parameters that an operator has defined: the `payment:` key of a policy."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from jsonpointer import JsonPointer, JsonPointerException
from pydantic import AfterValidator, BaseModel, ConfigDict

from approvals.actions import accounts, fields, money
from approvals.actions.base import PARAMETERS, Payment
from approvals.core import exceptions
from audit.proof import canonical
from audit.proof.canonical import JSON

_MAX_PAYEE_LENGTH = 200
_MAX_REFERENCE_LENGTH = 1000
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")


def _pointer(given: str) -> str:
    if not re.fullmatch(r"(/([^/~]|~[01])+)+", given):
        raise ValueError("Write a JSON Pointer into the parameters, such as /amount")
    return given


def _pointer_or_code(given: str) -> str:
    return _pointer(given) if given.startswith("/") else money.currency_code(given)


Pointer = Annotated[str, AfterValidator(_pointer)]


class PaymentMapping(BaseModel):
    """It is copied into each document, so a payment reads the same whatever policy is later in force."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    amount: Pointer
    currency: Annotated[str, AfterValidator(_pointer_or_code)]
    unit: Literal["major", "minor"] = "major"
    payee: Pointer | None = None
    reference: Pointer | None = None

    def to_json(self) -> JSON:
        return self.model_dump(exclude_none=True)

    @property
    def fixed_currency(self) -> str | None:
        return None if self.currency.startswith("/") else self.currency

    @property
    def pointers(self) -> dict[str, JsonPointer]:
        return {key: JsonPointer(value) for key, value in self.to_json().items() if value.startswith("/")}

    def read(self, action: str, parameters: JSON) -> Payment:
        """Raises InvalidInput, which names the parameter, unless they describe one exact payment."""
        currency, payee, account, reference, is_named = self.currency, "", "", "", False
        if not self.fixed_currency:
            with _parameter(parameters, currency) as given:
                currency = money.currency_code(str(given))
        with _parameter(parameters, self.amount) as given:
            amount = self._minor_units(given, currency)
        if self.payee:
            with _parameter(parameters, self.payee) as given:
                (payee, account), is_named = _payee(given), isinstance(given, dict)
        if self.reference and _resolve(parameters, self.reference) is not None:
            with _parameter(parameters, self.reference) as given:
                reference = _text(given, _MAX_REFERENCE_LENGTH)
        request = "" if account else self._request_digest(action, parameters)
        return Payment(amount, currency, payee, account, reference, has_payee_name=is_named, request_digest=request)

    def write(self, parameters: JSON, payment: Payment) -> JSON:
        """The same parameters with this payment's amount and payee."""
        altered = copy.deepcopy(parameters)
        amount = payment.amount if self.unit == "minor" else float(payment.decimal_amount)
        if isinstance(_resolve(parameters, self.amount), str):
            JsonPointer(self.amount).set(altered, str(amount) if self.unit == "minor" else payment.decimal_amount)
        else:
            JsonPointer(self.amount).set(altered, amount)
        if self.payee and payment.has_payee_name:
            _resolve(altered, self.payee).update(payment.account_fields, name=payment.payee)
        return altered

    def _minor_units(self, given: Any, currency: str) -> int:
        # The target gets the parameter as it is, so no spelling passes that it might read as another sum.
        is_number = isinstance(given, int | float) and not isinstance(given, bool)
        if not is_number and not (isinstance(given, str) and _PLAIN_NUMBER.fullmatch(given)):
            raise ValueError("An amount is a number, or a string of digits with a point before any decimals")
        if float(given) <= 0:
            raise ValueError("An amount must be more than zero")
        if self.unit == "major":
            return money.minor_units(given, currency)
        if isinstance(given, float) and given.is_integer():
            given = int(given)
        if not str(given).isdecimal():
            raise ValueError("This is a whole number of minor units, such as cents, and is never rounded")
        return money.minor_units(money.decimal_text(int(given), currency), currency)

    def _request_digest(self, action: str, parameters: JSON) -> str:
        """Of all but the amount and currency, which a payment holds in one spelling."""
        rest = copy.deepcopy({name: value for name, value in parameters.items() if name != "duplicate_of"})
        for key in self.pointers.keys() & {"amount", "currency"}:
            self.pointers[key].set(rest, None)
        return canonical.digest(canonical.dumps([action, rest]))


# Of an action whose schema has `amount` and `currency`, and whose policy does not say `payment`
IMPLIED = PaymentMapping(amount="/amount", currency="/currency")


def _resolve(parameters: JSON, pointer: str) -> Any:
    """None if there is nothing there. The library alone would also index into a string."""
    try:
        parent, _ = JsonPointer(pointer).to_last(parameters)
        return JsonPointer(pointer).resolve(parameters) if isinstance(parent, dict | list) else None
    except JsonPointerException:
        return None


@contextmanager
def _parameter(parameters: JSON, pointer: str) -> Iterator[Any]:
    """Gives its value, and reports a ValueError as an error in that parameter."""
    try:
        if (given := _resolve(parameters, pointer)) is None:
            raise ValueError("A payment needs this")
        yield given
    except ValueError as error:
        raise exceptions.InvalidInput(((*PARAMETERS, *JsonPointer(pointer).parts), f"{error}.")) from None


def _text(given: Any, max_length: int) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int) or len(str(given)) > max_length:
        raise ValueError(f"This must be a string of up to {max_length} characters, or a whole number")
    return fields.one_line(str(given))


def _payee(given: Any) -> tuple[str, str]:
    """The name and the account's key, from an identifier or from an object like a transfer's payee."""
    if not isinstance(given, dict):
        identifier = fields.not_blank(_text(given, _MAX_PAYEE_LENGTH))
        return identifier, accounts.identifier_key(identifier)
    account = {name: given[name] for name in accounts.FIELDS if given.get(name) is not None}
    if not all(isinstance(value, str) for value in [given.get("name"), *account.values()]):
        raise ValueError("Give the payee's name, and each part of the account, as a string")
    if account.keys() == {"iban", "bic"}:  # which many providers ask for
        del account["bic"]
    return fields.not_blank(_text(given["name"], _MAX_PAYEE_LENGTH)), accounts.key_of(account)
