"""The verdict on a payment that repeats another. It is built in, and no policy can take it away."""

from collections.abc import Mapping

from approvals.actions import Payment
from approvals.policy import verdicts
from audit.proof.canonical import JSON

RULE = FACT = "duplicate"
NONE, OPEN, PAID = "none", "open", "paid"
# Assessments store the title and details, and replaying one compares them, so their wording is fixed.
_TITLE = "No other transfer has this account, amount, currency and reference"
_TITLE_WITHOUT_PAYEE = "No other proposal has this action and these parameters"


def evaluate(payment: Payment, parameters: JSON, facts: Mapping[str, JSON]) -> JSON | None:
    fact, title = facts.get(FACT, {}), _TITLE if payment.account else _TITLE_WITHOUT_PAYEE
    if fact.get("value") == NONE:
        return None
    if "value" not in fact:
        return verdicts.check_result(RULE, title, verdicts.NOT_EVALUABLE, "deny")
    if fact["value"] == PAID:
        detail = "The same was already paid, or let out with only the agent's word that it failed."
        return verdicts.check_result(RULE, title, verdicts.VIOLATED, "warn", detail)
    if "twin" in fact and parameters.get("duplicate_of") == fact["twin"]:
        detail = "The same is still unresolved. The agent says that both are to be paid."
        return verdicts.check_result(RULE, title, verdicts.VIOLATED, "warn", detail)
    detail = "Another agent's transfer is unresolved."
    if fact.get("own"):
        detail = f"Your proposal {fact['twin']} is unresolved. Wait for it or, to pay both, name it in duplicate_of."
    return verdicts.check_result(RULE, title, verdicts.VIOLATED, "deny", detail)
