"""A policy, loaded. Evaluating it is a pure function of the proposal and the facts, so it can be replayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from approvals import actions, refusals
from approvals.identity.models import REVIEWER
from approvals.policy import conditions, schema
from approvals.policy.conditions import Condition
from approvals.policy.yamlfile import YamlFile
from audit.proof.canonical import JSON
from audit.proof.quorum import Quorum, Requirement

SATISFIED = "satisfied"
VIOLATED = "violated"
NOT_EVALUABLE = "not_evaluable"

ONE_REVIEWER = Requirement((Quorum((REVIEWER,)),))


@dataclass(frozen=True)
class Verdict:
    checks: list[JSON]  # rule, title, outcome, and the effect unless it is satisfied
    requirement: Requirement
    expires_in: timedelta | None

    @property
    def denial(self) -> str:
        """Why the proposal is denied, or nothing."""
        words = {VIOLATED: "is violated", NOT_EVALUABLE: "could not be evaluated"}
        denying = [check for check in self.checks if check["effect"] == "deny"]
        return " ".join(f'The rule "{check["title"]}" {words[check["outcome"]]}.' for check in denying)


@dataclass(frozen=True)
class _Rule:
    spec: schema.Rule
    when: Condition | None
    check: Condition | None
    requirement: Requirement

    def judge(self, values: Mapping[str, Any]) -> tuple[str, schema.Effect | None] | None:
        """The outcome and its effect, or None where the rule does not apply."""
        applies = self.when.holds(values) if self.when else True
        if applies is False:
            return None
        holds = self.check.holds(values) if self.check else False
        if applies is None or holds is None:
            return NOT_EVALUABLE, self.spec.if_not_evaluable or self.spec.otherwise or "escalate"
        return (SATISFIED, None) if holds else (VIOLATED, self.spec.otherwise or "escalate")


class Policy:
    def __init__(self, source: str, digest: str = "") -> None:
        """Raises Mistakes, each with its place."""
        self.source, self.digest = source, digest
        file = YamlFile(source)
        spec = file.validate(schema.PolicyFile)
        self.settings = spec.actions
        self._faults: list[refusals.Fault] = []
        self.actions = {name: action for name in spec.actions if (action := self._action(name))}
        self._rules: dict[str, list[_Rule]] = {name: [] for name in spec.actions}
        for number, rule in enumerate(spec.rules):
            if any(rule.name == earlier.name for earlier in spec.rules[:number]):
                self._faults.append((("rules", number, "name"), "Another rule has this name."))
            self._add(number, rule)
        if self._faults:
            raise file.mistakes(self._faults)
        self._names = {
            action: frozenset(name for rule in rules for c in (rule.when, rule.check) if c for name in c.names)
            for action, rules in self._rules.items()
        }

    def facts_for(self, action: str) -> frozenset[str]:
        return self._names[action].intersection(conditions.FACTS)

    def target_of(self, action: str) -> JSON:
        settings = self.settings[action]
        return {"mode": settings.mode, "executor": settings.executor, "account": settings.account}

    def evaluate(self, action: str, parameters: JSON, facts: Mapping[str, JSON]) -> Verdict:
        values = {name: fact["value"] for name, fact in facts.items() if "value" in fact}
        values |= {"action": action, "parameters": parameters}
        gist = self.actions[action].gist(parameters)
        if gist.amount is not None:
            values |= {"amount": gist.amount, "currency": gist.currency}

        checks, escalated = [], []
        for rule in self._rules[action]:
            limit = rule.spec.limit.get(gist.currency)
            if judged := rule.judge(values if limit is None else {**values, conditions.LIMIT: limit}):
                outcome, effect = judged
                checks.append({"rule": rule.spec.name, "title": rule.spec.title, "outcome": outcome, "effect": effect})
                if effect == "escalate":
                    escalated.append(rule)
        requirement = Requirement.strictest([ONE_REVIEWER, *(rule.requirement for rule in escalated)])
        expiries = [rule.spec.expires_in for rule in escalated if rule.spec.expires_in]
        return Verdict(checks, requirement, min(expiries, default=None))

    def _action(self, name: str) -> actions.Action | None:
        if name not in actions.BUILT_IN:
            self._faults.append((("actions", name), f"The actions are {', '.join(actions.BUILT_IN)}."))
        return actions.BUILT_IN.get(name)

    def _add(self, number: int, spec: schema.Rule) -> None:
        compiled: dict[str, Condition] = {}
        for part, source in (("when", spec.when), ("check", spec.check)):
            try:
                if source is not None:
                    compiled[part] = Condition(source)
            except ValueError as error:
                self._faults.append((("rules", number, part), str(error)))
        if not spec.limit and any(conditions.LIMIT in condition.names for condition in compiled.values()):
            self._faults.append((("rules", number), "This rule reads limit, so give one, such as limit: {EUR: 10000}."))
        rule = _Rule(spec, compiled.get("when"), compiled.get("check"), spec.requirement)
        for action in dict.fromkeys(spec.actions or self._rules):
            if action in self._rules:
                self._rules[action].append(rule)
            else:
                self._faults.append((("rules", number, "actions"), f"{action} is not listed under actions."))
