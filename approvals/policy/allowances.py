"""Authorizing without a person: within stated limits, until a review date, and with any share still seen by people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from approvals.actions import Action, Payment, money
from approvals.policy import schema, verdicts
from approvals.policy.conditions import Condition
from approvals.policy.rates import Rates
from approvals.policy.verdicts import NOT_EVALUABLE, SATISFIED, VIOLATED, Verdict
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement

# The facts that an allowance reads by itself
TODAY = "allowance.date"
REVISED = "allowance.revised"
PROFILES = "allowance.profiles"
SUSPENDED = "allowance.suspended"  # and why
OVERDUE = "allowance.overdue"  # the same, but for the reasons that hold whatever the model
DRAW = "allowance.draw"
USED = "allowance.used_24h."  # and its name

_SAMPLED = "It was drawn for the share that a person still sees."


@dataclass(frozen=True)
class Allowance:
    spec: schema.Allowance
    when: Condition
    rates: Rates

    def why_not_covered(self, payment: Payment | None, facts: JSON) -> tuple[str, str] | None:
        """For a proposal that meets its condition: the check's outcome and detail, or None if it is covered."""
        spec = self.spec
        if not {TODAY, REVISED, SUSPENDED, DRAW} <= facts.keys():
            return NOT_EVALUABLE, "Its facts were not recorded."
        if facts[TODAY] > spec.review_by.isoformat():
            return VIOLATED, f"It lapsed after {spec.review_by}. Its owner is {spec.owner}."
        if suspension := facts.get(OVERDUE if spec.any_model else SUSPENDED, facts[SUSPENDED]):
            return VIOLATED, suspension
        if facts[REVISED]:
            return VIOLATED, "A revision always goes to a person."
        if (used := facts.get(USED + spec.name)) is None:
            return NOT_EVALUABLE, "Its use is not known, or is partly in a currency that has no exchange rate."
        if payment:
            each, daily = (self.rates.limit(limits, payment.currency) for limits in (spec.up_to, spec.up_to_24h))
            if each is None or daily is None:
                return NOT_EVALUABLE, f"It states no limit in {payment.currency}."
            if payment.amount > each:
                return VIOLATED, f"The amount is over {money.display(each, payment.currency)}."
            if used > daily:
                return VIOLATED, f"It is used up: {money.display(daily, payment.currency)} in 24 hours."
        elif not spec.times_24h:
            return NOT_EVALUABLE, "It covers payments alone."
        elif used > spec.times_24h:
            return VIOLATED, f"It is used up: {spec.times_24h} times in 24 hours."
        return (VIOLATED, _SAMPLED) if spec.sample and facts[DRAW] < spec.sample else None


def spec_error(spec: schema.Allowance, action: Action) -> str:
    if action.no_allowance_reason:
        return action.no_allowance_reason
    if action.is_tool_call and spec.times_24h and not spec.up_to and not spec.up_to_24h:
        return ""  # for those tools that move no money: with no amounts, it covers no payment
    if action.moves_money and (not spec.up_to or spec.up_to.keys() != spec.up_to_24h.keys() or spec.times_24h):
        return "The limits of an allowance for payments are up_to and up_to_24h, in the same currencies."
    if not action.moves_money and (not spec.times_24h or spec.up_to or spec.up_to_24h):
        return "The limit of an allowance for this action is times_24h."
    return ""


def apply(
    allowances: Sequence[Allowance], verdict: Verdict, activation: Any, payment: Payment | None, facts: JSON
) -> Verdict:
    """Lifts the need for a person, if no rule has any effect and an allowance covers the proposal."""
    if any(check["effect"] for check in verdict.checks):
        return verdict
    missed = []
    for allowance in allowances:
        spec = allowance.spec
        if (applies := allowance.when.holds(activation)) is False:
            continue
        failure = allowance.why_not_covered(payment, facts) if applies else (NOT_EVALUABLE, "")
        if not failure:
            detail = f"Needs no person until {spec.review_by}. Owner: {spec.owner}. {spec.justification}"
            covered = verdicts.check_result(spec.name, spec.title, SATISFIED, None, detail)
            return Verdict([*verdict.checks, covered], Requirement(), allowance=spec.name)
        outcome, detail = failure
        missed.append(verdicts.check_result(spec.name, spec.title, outcome, "escalate", detail))
        if detail == _SAMPLED:  # and no other allowance gets a second draw at it
            return replace(verdict, checks=verdict.checks + missed, sampled=True)
    return replace(verdict, checks=verdict.checks + missed)


def best_case_facts(allowances: Sequence[Allowance], amount: int | None, day: date, *, revised: bool = False) -> JSON:
    """For trying a policy: nothing of any allowance is used up, the profile is qualified, and no sample is drawn."""
    used = {USED + allowance.spec.name: amount or 1 for allowance in allowances}
    return {TODAY: day.isoformat(), REVISED: revised, SUSPENDED: "", OVERDUE: "", DRAW: schema.DRAWS - 1, **used}
