"""Whether any check judged what a proposal would do. If none did, the absence of warnings says nothing."""

from approvals.policy import duplicate_check, invoice_check, payee_check, store
from approvals.policy.verdicts import NOT_EVALUABLE
from audit import alarms
from audit.proof.canonical import JSON

# These are in an assessment only when they have found something.
_BUILT_IN = {duplicate_check.RULE, invoice_check.RULE, payee_check.RULE, payee_check.NAME_CHECK}


def is_checked(assessment: JSON, action: str) -> bool:
    """A check of the agent, its profile, its claims or a tool's name does not count, as it passes any content."""
    evaluated = {check["rule"] for check in assessment["checks"] if check["outcome"] != NOT_EVALUABLE}
    if not evaluated:
        return False
    try:
        policy = store.load(assessment["policy"])
    except alarms.Tampered:  # one damaged policy must not take down a whole list
        return False
    return not evaluated.isdisjoint(_BUILT_IN | policy.content_checks(action))
