"""Refuses parameters on which a condition could take long. CEL bounds the steps of a loop, but not what each costs.

This is no part of evaluation, so what was assessed before it replays as it was.
"""

from typing import Any

from approvals.actions.base import PARAMETERS
from approvals.core import exceptions
from approvals.policy.rules import Policy
from audit.proof.canonical import JSON

MAX_COMPARISONS = 10_000_000
_MAX_ITERATIONS = 10_000  # CEL's own limit
_CHARACTERS_PER_COMPARISON = 10


def require_affordable(policy: Policy, action: str, parameters: JSON) -> None:
    conditions = [(rule.spec.title, each) for rule in policy.rules_for(action) for each in (rule.when, rule.check)]
    conditions += [(allowance.spec.title, allowance.when) for allowance in policy.allowances[action]]
    if titles := [title for title, condition in conditions if condition and condition.rereads_parameters]:
        members, characters = _measure(parameters)
        if min(members, _MAX_ITERATIONS) * (members + characters // _CHARACTERS_PER_COMPARISON) > MAX_COMPARISONS:
            detail = f'These are too large for the rule "{titles[0]}", which compares them with each other. Send fewer.'
            raise exceptions.InvalidInput((PARAMETERS, detail))


def _measure(value: Any) -> tuple[int, int]:
    """How many members its lists and objects have in all, and how many characters its strings."""
    members, characters, pending = 0, 0, [value]
    while pending:
        if isinstance(each := pending.pop(), str):
            characters += len(each)
        elif isinstance(each, dict | list):
            members += len(each)
            pending.extend(each.values() if isinstance(each, dict) else each)
    return members, characters
