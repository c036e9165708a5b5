"""What policy makes of a proposal."""

from dataclasses import dataclass, replace
from datetime import timedelta

from audit.proof.canonical import JSON
from audit.proof.quorum import REVIEWER, Quorum, Requirement

SATISFIED = "satisfied"
VIOLATED = "violated"
NOT_EVALUABLE = "not_evaluable"

ADDED_BY_THE_CONSOLE = {"restore", "revoked-token"}  # warnings that no policy gives
_BUILT_IN_DENIALS = {
    "blocked": "The payee or the account is blocked.",
    "duplicate": "The same payment has been proposed already.",
}

ONE_REVIEWER = Requirement((Quorum((REVIEWER,)),))


def check_result(rule: str, title: str, outcome: str, effect: str | None = None, detail: str = "") -> JSON:
    return {"rule": rule, "title": title, "outcome": outcome, "effect": effect, "detail": detail}


def stricter(one: JSON, other: JSON | None) -> JSON:
    effects = [None, "warn", "escalate", "deny"]
    return other if other and effects.index(other["effect"]) > effects.index(one["effect"]) else one


@dataclass(frozen=True)
class Verdict:
    checks: list[JSON]
    requirement: Requirement
    expires_in: timedelta | None = None
    allowance: str = ""  # under which it needs no person
    sampled: bool = False

    def with_warning(self, warning: JSON) -> Verdict:
        """For when the console itself asks for a person, whatever the policy says."""
        requirement = self.requirement if self.requirement.quorums else ONE_REVIEWER
        return replace(self, checks=[*self.checks, warning], requirement=requirement)

    @property
    def denial(self) -> str:
        """Why the proposal is denied, for the agent. Empty if it is not."""
        denying = [check for check in self.checks if check["effect"] == "deny"]
        return " ".join(f"{_why_it_denies(check)} {check['detail']}".strip() for check in denying)


def _why_it_denies(check: JSON) -> str:
    """It names no fact, as an agent may not be meant to know them."""
    if check["outcome"] == NOT_EVALUABLE:
        return f'The rule "{check["title"]}" could not be checked.'
    return _BUILT_IN_DENIALS.get(check["rule"]) or f'It does not meet the rule "{check["title"]}".'
