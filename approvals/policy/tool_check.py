"""The verdict on a call through a gateway, from what administrators chose for its tool. It is built in."""

from collections.abc import Mapping
from dataclasses import replace

from approvals.actions.gateway_call import TOOL_DIGEST
from approvals.policy import verdicts
from approvals.policy.verdicts import SATISFIED, VIOLATED, Verdict
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement

RULE, REPEAT_RULE = "gateway.tool", "gateway.repeat"  # no rule of a policy can have a dot in its name

# The facts
DIGEST = "tool.digest"  # of the tool's definition, as it was accepted when the call was made
ACCESS = "tool.access"
REPEATS = "tool.repeats"  # the proposal under which the same call ran a short while ago

ALLOWED, REVIEW, HIDDEN = "allowed", "review", "hidden"


def target(facts: Mapping[str, JSON]) -> JSON:
    """What a call's document has in its target, beside what policy puts there."""
    return {TOOL_DIGEST: facts[DIGEST]["value"]} if DIGEST in facts else {}


def apply(verdict: Verdict, facts: JSON, *, is_payment: bool) -> Verdict:
    """Lifts the need for a person from an allowed tool, unless a check has an effect or the call moves money."""
    if (access := facts.get(ACCESS)) is None:
        return verdict
    checks = list(verdict.checks)
    if access == HIDDEN:
        detail = "The tool has been hidden or accepted in another form since this call was made."
        checks.append(verdicts.check_result(RULE, "Administrators have accepted this tool", VIOLATED, "deny", detail))
    if earlier := facts.get(REPEATS):
        detail = f"The same call already ran, as proposal {earlier}. Approving this runs it again."
        checks.append(verdicts.check_result(REPEAT_RULE, "This call has not just run", VIOLATED, "warn", detail))
    if access != ALLOWED or is_payment or any(check["effect"] for check in checks):
        return replace(verdict, checks=checks)
    checks.append(verdicts.check_result(RULE, "Administrators allow this tool without a person", SATISFIED))
    return Verdict(checks, Requirement(), verdict.expires_in)
