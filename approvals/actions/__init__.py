"""What can be proposed. Each built-in action is one module here, and one entry in BUILT_IN."""

from approvals.actions import permission
from approvals.actions.base import Action, Payment, PaymentAction, summary_line
from approvals.actions.document_release import DocumentRelease
from approvals.actions.gateway_call import TOOL_DIGEST, GatewayCall
from approvals.actions.payment_mapping import IMPLIED, PaymentMapping
from approvals.actions.tool_call import ToolCall
from approvals.actions.transfer import Transfer
from audit.proof.canonical import JSON

__all__ = ["BUILT_IN", "Action", "Payment", "PaymentAction", "action_of", "payment_of", "summary_line"]

BUILT_IN: dict[str, Action] = {action.name: action for action in (Transfer(), ToolCall(), DocumentRelease())}


def action_of(document: JSON) -> Action | None:
    """The action that can read a stored document, whatever policy is now in force.

    None for an operator's own action, a change to the console, and a document without parameters.
    """
    if not document.get("parameters"):
        return None
    if TOOL_DIGEST in (document["target"] or {}):
        return GatewayCall(document["action"], {})
    return permission.PermissionRequest({}) if permission.is_request(document) else BUILT_IN.get(document["action"])


def payment_of(document: JSON, *, has_amount: bool = False) -> Payment | None:
    """The payment that a stored document describes, if any.

    `has_amount` says that its proposal counts as a payment, as one may that was made before its action became one.
    """
    if not document.get("parameters"):
        return None
    if mapping := (document["target"] or {}).get("payment"):
        return PaymentMapping(**mapping).read(document["action"], document["parameters"])
    if action := action_of(document):
        return action.payment(document["parameters"])
    return IMPLIED.read(document["action"], document["parameters"]) if has_amount else None
