"""What the payee register can say of a payment, and the verdicts on a blocked, unverified or changed payee."""

from collections.abc import Mapping

from approvals.policy import verdicts
from audit.proof.canonical import JSON

RULE = "blocked"
STATUS = "payee.status"
NAME_CHECK = "payee.name_check"  # a fact only where it failed, and the rule that then warns
CHANGED = "payee.account_changed"  # a fact, and its check. It is there only while the account is flagged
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


def evaluate_change(facts: Mapping[str, JSON]) -> JSON | None:
    if not facts.get(CHANGED, {}).get("value"):
        return None
    detail = "This payee's account was changed, and no payment to the new one has settled yet."
    return verdicts.check_result(CHANGED, "The payee's account is unchanged", verdicts.VIOLATED, "warn", detail)
