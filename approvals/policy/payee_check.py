"""What the payee register can say of a payment, and the verdict on a blocked or unverified payee."""

from collections.abc import Mapping

from approvals.policy import verdicts
from audit.proof.canonical import JSON

RULE = "blocked"
STATUS = "payee.status"
NAME_CHECK = "payee.name_check"  # a fact only where it failed, and the rule that then warns
BLOCKED = "blocked"
NEW = "new"
OTHER_ACCOUNT = "other_account"  # a registered name, with an account that is not registered
OTHER_NAME = "other_name"  # a registered account, under a name that is not its own


def evaluate(facts: Mapping[str, JSON]) -> JSON | None:
    """A block is built in, so that it holds whatever the policy says."""
    fact, title = facts.get(STATUS, {}), "The payee is not blocked"
    if "missing" in fact:
        return verdicts.check_result(RULE, title, verdicts.NOT_EVALUABLE, "deny")
    if fact.get("value") == BLOCKED:
        return verdicts.check_result(RULE, title, verdicts.VIOLATED, "deny")
    if NAME_CHECK in facts:
        detail = "On an earlier transfer, the bank found that this name is not the account holder's."
        return verdicts.check_result(
            NAME_CHECK, "The payee passed Verification of Payee", verdicts.VIOLATED, "warn", detail
        )
    return None
