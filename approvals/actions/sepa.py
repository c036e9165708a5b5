"""A transfer that goes out in a SEPA file. What SEPA cannot carry is refused now, as nothing is altered once signed."""

import re

from approvals.actions.base import PARAMETERS
from approvals.actions.transfer import Transfer
from approvals.core import exceptions, text
from audit.proof.canonical import JSON

EXECUTOR = "sepa"
MAX_NAME = 70
_MAX_REFERENCE = 140
_MAX_CENTS = 999_999_999_99
_NOT_CARRIED = re.compile(r"[^A-Za-z0-9/\-?:().,'+ ]")
# IBAN prefixes of the European Economic Area. To the rest of SEPA, the payer's address has to go along.
_EEA = set("AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK".split())  # noqa: SIM905
# schwifty's own list lacks the countries that have joined since 2024.
_SEPA = _EEA | {"AD", "AL", "CH", "GB", "GI", "MC", "MD", "ME", "MK", "RS", "SM", "VA"}


def text_error(words: str, length: int) -> str:
    if found := _NOT_CARRIED.search(words):
        return (
            f'SEPA cannot carry "{text.escape_hidden(found[0])}". '
            "Spell it with a to z, digits, spaces and / - ? : ( ) . , ' + alone."
        )
    return f"SEPA carries at most {length} characters here." if len(words) > length else ""


class SepaTransfer(Transfer):
    def __init__(self, account: str, *, has_address: bool) -> None:
        self._account, self._has_address = account, has_address

    def normalise(self, parameters: JSON) -> JSON:
        parameters = super().normalise(parameters)
        gist = self.gist(parameters)
        flaws = {
            ("currency",): "SEPA carries EUR alone." * (gist.currency != "EUR"),
            ("amount",): "SEPA carries at most 999999999.99." * ((gist.amount or 0) > _MAX_CENTS),
            ("payee", "name"): text_error(gist.party, MAX_NAME),
            ("payee", "iban"): self._flaw_in_account(gist.iban),
            ("reference",): text_error(gist.reference, _MAX_REFERENCE),
        }
        if faults := [((*PARAMETERS, *path), flaw) for path, flaw in flaws.items() if flaw]:
            raise exceptions.InvalidInput(*faults)
        return parameters

    def _flaw_in_account(self, iban: str) -> str:
        if iban[:2] not in _SEPA:
            return "This account is outside SEPA."
        if not self._has_address and not {iban[:2], self._account[:2]} <= _EEA:
            return "Outside the EEA, SEPA needs the payer's address, which this console's policy does not give."
        return ""
