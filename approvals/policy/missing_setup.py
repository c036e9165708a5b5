"""What a policy names that the rest of the set-up does not have."""

from approvals.actions import sepa
from approvals.actions.custom_payment import CustomPayment
from approvals.identity import time_zone
from approvals.identity.authority import Version
from approvals.identity.directory import Directory
from approvals.policy import store
from approvals.policy.models import Budget
from approvals.policy.rules import Policy
from audit.proof.canonical import JSON


def find_missing(policy: Policy, directory: Directory, version: Version) -> JSON:
    held = {role for person in directory.people.values() if person.passkeys for role in person.roles}
    accounts = {each.account for each in policy.paying_accounts if each.account}
    allowances = [each.spec for of_action in policy.allowances.values() for each in of_action]
    executors = {each.executor for each in policy.paying_accounts if each.executor} - {sepa.EXECUTOR}
    return {
        "empty_groups": sorted(policy.roles - held),
        "unbudgeted": sorted(accounts - set(Budget.objects.values_list("holder", flat=True))),
        "lapsed": [allowance for allowance in allowances if allowance.review_by < time_zone.today()],
        "doubtful_units": doubtful_units(policy),
        "new_executors": sorted(executors - {each.executor for each in store.in_force(version).paying_accounts}),
    }


def doubtful_units(policy: Policy) -> list[str]:
    """The payments that are read in major units by default, though their amount is an integer and may be cents."""
    return [
        name
        for name, action in policy.actions.items()
        if isinstance(action, CustomPayment)
        and action.has_whole_amount
        and "unit" not in action.mapping.model_fields_set
    ]
