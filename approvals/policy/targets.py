"""Compares the target that a document was signed with to the one that policy would give it now."""

from approvals.actions import payment_mapping
from approvals.actions.gateway_call import TOOL_DIGEST
from audit.proof.canonical import JSON


def has_become_payment(signed: JSON, current: JSON) -> bool:
    """Whether all that has changed is that its own `amount` and `currency` now count as a payment."""
    if "request" in signed:  # which is signed together with its payment mapping, or its lack
        return False
    return "payment" not in signed and current == signed | {"payment": payment_mapping.IMPLIED.to_json()}


def describe_change(signed: JSON, current: JSON) -> str:
    """Empty if the document still says what would be done."""
    signed = {key: value for key, value in signed.items() if key != TOOL_DIGEST}  # `tool_check` judges that
    if signed == current or has_become_payment(signed, current):
        return ""
    changed = {key for key in signed.keys() | current.keys() if signed.get(key) != current.get(key)}
    if "request" in changed and changed <= {"request", "payment"}:
        return "another request"
    return "another payment mapping" if changed == {"payment"} else "another executor or account"
