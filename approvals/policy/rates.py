"""Exchange rates that a policy states, so that a total or a limit can span currencies."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor

from approvals.actions import money
from audit.proof.canonical import JSON
from audit.proof.strict_json import MAX_NUMBER

PARTS = "parts"  # of a total's fact, by currency, where some of it is in another currency than the proposal


class Rates:
    """Arithmetic is exact. A total is then rounded up and a limit down, so that rounding never lets anything pass."""

    def __init__(self, stated: Mapping[str, Decimal]) -> None:
        self._of_minor_unit = {
            code: Fraction(rate) * Fraction(money.decimal_text(1, code)) for code, rate in stated.items()
        }

    def limit(self, limits: Mapping[str, int], currency: str) -> int | None:
        """The limit that is stated in this currency, or else the lowest of those that convert to it."""
        if currency in limits:
            return limits[currency]
        converted = (self._convert(amount, code, currency) for code, amount in limits.items())
        return min((min(floor(each), MAX_NUMBER) for each in converted if each is not None), default=None)

    def total(self, fact: JSON, currency: str) -> JSON:
        """The fact, with the sum of its parts as its value. It has no value if a rate is missing."""
        if PARTS not in fact:
            return fact
        rest = {key: value for key, value in fact.items() if key not in ("value", "missing")}
        if others := sorted(code for code in fact[PARTS] if self._convert(1, code, currency) is None):
            cause = f"Some of it is in {' and '.join(others)}, and the policy has no exchange rate to {currency}."
            return {"missing": cause, **rest}
        return {"value": self.at_least(fact, currency), **rest}

    def at_least(self, fact: JSON, currency: str) -> int:
        """The sum of those parts that convert."""
        converted = (self._convert(amount, code, currency) or 0 for code, amount in fact[PARTS].items())
        return min(ceil(sum(converted)), MAX_NUMBER)

    def _convert(self, amount: int, source: str, target: str) -> Fraction | None:
        if source == target:
            return Fraction(amount)
        if source in self._of_minor_unit and target in self._of_minor_unit:
            return amount * self._of_minor_unit[source] / self._of_minor_unit[target]
        return None
