"""The verdict on a payment of an invoice that another payment names. It is built in, like the duplicate check."""

from collections.abc import Mapping

from approvals.actions import money
from approvals.policy import verdicts
from audit.proof.canonical import JSON

RULE = FACT = "duplicate.invoice"  # with a dot, which no rule of a policy has in its name
# Assessments store the title and details, and replaying one compares them, so their wording is fixed.
_TITLE = "No other payment to this payee has this invoice number or reference"


def evaluate(facts: Mapping[str, JSON]) -> JSON | None:
    """The fact is recorded only where there is such a payment."""
    fact = facts.get(FACT, {})
    if "earlier" not in fact:
        return None
    amount = money.display(fact["amount"], fact["currency"])
    state = "has been paid, or may have been" if fact["is_paid"] else "is still unresolved"
    detail = f"A payment of {amount} for the same invoice {state}."
    return verdicts.check_result(RULE, _TITLE, verdicts.VIOLATED, "warn", detail)
