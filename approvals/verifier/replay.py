"""Runs a recorded policy on the recorded facts, with the code that the console runs, and holds the record to that."""

from datetime import timedelta
from functools import lru_cache

import orjson

from approvals.actions.gateway_call import TOOL_DIGEST, GatewayCall
from approvals.core import exceptions
from approvals.policy import allowances, rates, tool_check, wording
from approvals.policy.rules import Policy
from approvals.policy.verdicts import Verdict
from audit.proof import content_reader, times
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement

_TOTALS = ("agent.total_24h", "payee.total_24h")
_END_OF_DAY = timedelta(hours=36)  # after it begins in UTC, a day has ended in every time zone

load_policy = lru_cache(maxsize=8)(Policy)


def discrepancy(source: str, raw_document: bytes, raw_assessment: bytes, is_first: bool) -> str | None:
    """`is_first` is false for an assessment that replaced another of the same document."""
    document, assessment = orjson.loads(raw_document), orjson.loads(raw_assessment)
    try:
        policy = load_policy(source)
        if document["action"] not in policy.actions:
            return f"Its policy has no action {document['action']}."
        verdict = policy.evaluate(document["action"], document["parameters"], assessment["facts"])
        return (
            _in_verdict(verdict, assessment)
            or _in_tool(policy, document, assessment["facts"])
            or _in_totals(policy, verdict, document, assessment["facts"])
            or _in_allowance(document, assessment)
            or ((_in_target(policy, document) or _in_expiry(verdict, document, assessment)) if is_first else None)
        )
    except (*content_reader.MALFORMED, ArithmeticError, RuntimeError, exceptions.InvalidInput) as error:
        return f"Its policy cannot be run on this document and these facts ({type(error).__name__}: {error})."


def _in_target(policy: Policy, document: JSON) -> str | None:
    target = document["target"]
    expected = policy.document_target(document["action"], document["parameters"], document["proposal"])
    target = {key: value for key, value in target.items() if key != TOOL_DIGEST}  # which `_in_tool` checks
    if "payment" not in target and document["action"] in policy.implied_payments:  # from before it became a payment
        expected.pop("payment", None)
    for key in sorted(target.keys() | expected.keys()):
        if target.get(key) != expected.get(key):
            return f"The document names another {key} than its policy does."
    return None


def _in_tool(policy: Policy, document: JSON, facts: JSON) -> str | None:
    is_gateway = isinstance(policy.actions[document["action"]], GatewayCall)
    if any((name in facts) != is_gateway for name in (tool_check.DIGEST, tool_check.ACCESS)):
        return "The facts about an accepted tool belong to a call through a gateway, and to no other proposal."
    if document["target"].get(TOOL_DIGEST) != tool_check.target(facts).get(TOOL_DIGEST):
        return "The document names another definition of the tool than the one that was assessed."
    return None


def _in_verdict(verdict: Verdict, assessment: JSON) -> str | None:
    """The console may ask for more than policy does, as after a restore, and never for less. Wording may differ."""
    recorded = Requirement.from_json(assessment["requirement"])
    if recorded != verdict.requirement and not recorded.implies(verdict.requirement):
        needed, asked = map(wording.describe_requirement, (verdict.requirement, recorded))
        return f"On the recorded facts its policy demands {needed}, but the assessment asks for {asked}."
    effects = {(check["rule"], check["effect"]) for check in assessment["checks"]}
    for check in verdict.checks:
        if check["effect"] and (check["rule"], check["effect"]) not in effects:
            return (
                f"On the recorded facts the rule {check['rule']} says {check['effect']}, but the assessment does not."
            )
    return None


def _in_totals(policy: Policy, verdict: Verdict, document: JSON, facts: JSON) -> str | None:
    """Facts are the console's word, but some can be seen to be false."""
    if payment := policy.payment_as_assessed(document["action"], document["parameters"], facts):
        for name in facts.keys() & {*_TOTALS, allowances.USED + verdict.allowance}:
            total = facts[name].get(rates.PARTS, {}).get(payment.currency, facts[name].get("value"))
            if total is not None and total < payment.amount:
                return f"The recorded {name} is less than this payment alone."
    return None


def _in_allowance(document: JSON, assessment: JSON) -> str | None:
    if assessment["requirement"]["quorums"]:
        return None
    if document["revision"] > 1:
        return "An allowance covered a revision, which always goes to a person."
    if allowances.TODAY not in assessment["facts"] and tool_check.ACCESS in assessment["facts"]:
        return None  # administrators allowed the tool, which has no end date
    if times.is_late(assessment["at"], f"{assessment['facts'][allowances.TODAY]['value']}T00Z", plus=_END_OF_DAY):
        return "An allowance covered it by an earlier date than that of the assessment."
    return None


def _in_expiry(verdict: Verdict, document: JSON, assessment: JSON) -> str | None:
    if verdict.expires_in and times.is_late(document["expires_at"], assessment["at"], plus=verdict.expires_in):
        return "The document expires later than its policy allows."
    return None
