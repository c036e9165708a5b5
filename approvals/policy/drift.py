"""An agent keeps its identity and its rights when its model or prompt changes. Whoever signs for it is told."""

from dataclasses import replace

from approvals.policy import verdicts
from approvals.policy.verdicts import Verdict
from audit.proof.canonical import JSON

RULE = "profile"
FACT = "claimed.profile_changed"


def apply(verdict: Verdict, facts: JSON) -> Verdict:
    """Adds the warning, unless an allowance covers the proposal: then its profile is already qualified."""
    if not facts.get(FACT) or not verdict.requirement.quorums:
        return verdict
    title, detail = "The agent's model, prompt and tools are as before", "Profile changed since the last approval."
    return replace(
        verdict, checks=[*verdict.checks, verdicts.check_result(RULE, title, verdicts.VIOLATED, "warn", detail)]
    )
