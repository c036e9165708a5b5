from dataclasses import dataclass
from datetime import date
from typing import Protocol

from audit.proof.canonical import JSON

SUMMARY_LENGTH = 160
PARAMETERS = ("parameters",)


@dataclass(frozen=True)
class ActionSummary:
    """What lists, totals and budgets need to know of a proposal."""

    summary: str
    amount: int | None = None  # in minor units
    currency: str = ""
    party: str = ""
    iban: str = ""
    reference: str = ""
    execute_on: date | None = None


class Action(Protocol):
    @property
    def name(self) -> str: ...

    def schema(self) -> JSON:
        """The JSON Schema of the parameters."""

    def normalise(self, parameters: JSON) -> JSON:
        """The one spelling that is shown, signed and executed. Raises Invalid rather than guess."""

    def gist(self, parameters: JSON) -> ActionSummary:
        """Takes normalised parameters."""
