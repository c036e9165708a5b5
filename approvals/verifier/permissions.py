"""Reads a standing permission for the verifier, with the code that the console runs."""

from datetime import timedelta

from approvals import actions
from approvals.actions import permission
from approvals.core import exceptions
from approvals.verifier import replay
from audit.proof.canonical import JSON
from audit.proof.interpreter import PermissionLimits


def limits(terms: JSON) -> PermissionLimits:
    return PermissionLimits(terms["times"], permission.total_of(terms), timedelta(seconds=terms["seconds"]))


def mismatch(terms: JSON, document: JSON, checks: list[JSON], policy_source: str | None) -> str:
    try:
        policy = replay.load_policy(policy_source) if policy_source else None
        if policy and not policy.longest_permission(document["action"]):
            return "Its policy admits no permission for this action."
        if policy and policy.bars_permission(document["action"], checks):
            return "One of its checks was not satisfied."
        return permission.why_outside(terms, document, actions.payment_of(document))
    except exceptions.InvalidInput as error:
        return error.detail


def amount(document: JSON) -> int:
    payment = actions.payment_of(document)
    return payment.amount if payment else 0
