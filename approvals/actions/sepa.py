"""A transfer that goes out in a SEPA file. What SEPA cannot carry is refused now, as nothing is altered once signed."""

import re

from approvals.actions import account_numbers
from approvals.actions.base import PARAMETERS
from approvals.actions.transfer import Transfer
from approvals.core import exceptions, text
from audit.proof import targets
from audit.proof.canonical import JSON

EXECUTOR = targets.SEPA
ACTION = Transfer.name  # the one action that it carries out
MAX_NAME_LENGTH = 70
_MAX_REFERENCE_LENGTH = 140
_MAX_CENTS = 999_999_999_99
_UNSUPPORTED_CHARACTER = re.compile(r"[^A-Za-z0-9/\-?:().,'+ ]")
# IBAN prefixes of the European Economic Area. To the rest of SEPA, the payer's address has to go along.
_EEA = set("AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK".split())  # noqa: SIM905
# schwifty's own list lacks the countries that have joined since 2024.
_SEPA = _EEA | {"AD", "AL", "CH", "GB", "GI", "MC", "MD", "ME", "MK", "RS", "SM", "VA"}


def text_error(value: str, max_length: int) -> str:
    """Why SEPA cannot carry this text. Empty if it can."""
    if found := _UNSUPPORTED_CHARACTER.search(value):
        return (
            f'SEPA cannot carry "{text.escape_hidden(found[0])}". '
            "Spell it with a to z, digits, spaces and / - ? : ( ) . , ' + alone."
        )
    return f"SEPA carries at most {max_length} characters here." if len(value) > max_length else ""


def remittance_field(parameters: JSON) -> str:
    """The parameter that the payee reads on their statement."""
    return "reference" if parameters.get("reference") else "invoice_number"


def check_payer(account: str | None, *, has_holder: bool) -> None:
    if not has_holder or not account or not account_numbers.has_iban_shape(account):
        raise ValueError("SEPA needs an account, as an IBAN, and an account_holder with a name")


class SepaTransfer(Transfer):
    def __init__(self, account: str, *, has_address: bool) -> None:
        self._account, self._has_address = account, has_address

    def check(self, parameters: JSON) -> None:
        payment, remittance = self.payment(parameters), remittance_field(parameters)
        messages = {
            ("currency",): "" if payment.currency == "EUR" else "SEPA carries EUR alone.",
            ("amount",): "" if payment.amount <= _MAX_CENTS else "SEPA carries at most 999999999.99.",
            ("payee", "name"): text_error(payment.payee, MAX_NAME_LENGTH),
            ("payee", "iban"): self._account_error(parameters["payee"].get("iban")),
            (remittance,): text_error(parameters.get(remittance, ""), _MAX_REFERENCE_LENGTH),
        }
        if errors := [((*PARAMETERS, *path), message) for path, message in messages.items() if message]:
            raise exceptions.InvalidInput(*errors)

    def _account_error(self, iban: str | None) -> str:
        if not iban:
            return "SEPA pays to an IBAN alone."
        if iban[:2] not in _SEPA:
            return "This account is outside SEPA."
        if not self._has_address and not {iban[:2], self._account[:2]} <= _EEA:
            return "Outside the EEA, SEPA needs the payer's address, which this console's policy does not give."
        return ""
