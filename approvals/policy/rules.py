"""A policy, loaded. Evaluating it is a pure function of the proposal and the facts, so it can be replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from approvals import actions
from approvals.actions import custom, placeholders, sepa
from approvals.core import endpoints, exceptions
from approvals.policy import (
    allowances,
    conditions,
    drift,
    duplicates,
    parameter_sources,
    payees,
    rates,
    schema,
    verdicts,
)
from approvals.policy.conditions import Condition
from approvals.policy.verdicts import NOT_EVALUABLE, ONE_REVIEWER, SATISFIED, VIOLATED, Verdict
from approvals.policy.yaml_file import YamlFile
from approvals.proposals.models import CONSOLE
from audit.proof import strict_json
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement


@dataclass(frozen=True)
class _Rule:
    spec: schema.Rule
    when: Condition | None
    check: Condition | None
    requirement: Requirement

    @property
    def facts(self) -> frozenset[str]:
        read = (name for part in (self.when, self.check) if part for name in part.facts)
        return frozenset([*read, *[parameter_sources.FACT] * bool(self.spec.source_of)])

    def judge(self, activation: Any, facts: JSON) -> JSON | None:
        """None where the rule does not apply."""
        spec = self.spec
        applies = self.when.holds(activation) if self.when else True
        if applies is False:
            return None
        holds = self.check.holds(activation) if self.check else False
        if spec.source_of:
            holds = parameter_sources.are_trusted(spec.source_of, spec.trusted, facts.get(parameter_sources.FACT, {}))
        if applies is None or holds is None:
            effect = spec.if_not_evaluable or spec.otherwise or "escalate"
            return verdicts.check_result(spec.name, spec.title, NOT_EVALUABLE, effect)
        if holds:
            return verdicts.check_result(spec.name, spec.title, SATISFIED)
        # A rule with no check has nothing to violate: it applies, and so it demands.
        return verdicts.check_result(
            spec.name, spec.title, VIOLATED if spec.otherwise else SATISFIED, spec.otherwise or "escalate"
        )


class Policy:
    @classmethod
    def draft(cls, source: str) -> Policy:
        """Loads one that is yet to be put in force. It is held to more than a stored one, which must always load."""
        policy = cls(source)
        faults: list[exceptions.FieldError] = [
            (("sources", name, "url"), f"{endpoints.USE_HTTPS}.")
            for name, each in policy.sources.items()
            if each.is_cleartext
        ]
        if faults:
            raise YamlFile(source).errors(faults)
        return policy

    def __init__(self, source: str, digest: str = "") -> None:
        """Raises Mistakes, each with its place."""
        self.source, self.digest = source, digest
        file = YamlFile(source)
        spec = file.validate(schema.PolicyFile)
        self.settings, self.sources = spec.actions, spec.sources
        self.rates = rates.Rates(spec.exchange_rates)
        self.actions: dict[str, actions.Action] = {}
        self.allowances: dict[str, list[allowances.Allowance]] = {name: [] for name in spec.actions}
        self._rules: dict[str, list[_Rule]] = {name: [] for name in spec.actions}
        self._names = {duplicates.RULE, payees.RULE, drift.RULE}
        self._faults: list[exceptions.FieldError] = []

        for name, settings in spec.actions.items():
            self._add_action(("actions", name), name, settings)
        self.language = conditions.Environment(
            {name: source.type for name, source in spec.sources.items()},
            spec.actions,
            has_payments=any(action.moves_money for action in self.actions.values()),
        )
        for number, rule in enumerate(spec.rules):
            self._add_rule(("rules", number), rule)
        for number, allowance in enumerate(spec.allow):
            self._add_allowance(("allow", number), allowance)
        if self._faults:
            raise file.errors(self._faults)
        self._sources_of = {action: self._sources_read_by(action) for action in spec.actions}

    @property
    def roles(self) -> set[str]:
        """Those that its rules can ask to sign."""
        requirements = [ONE_REVIEWER, *(rule.requirement for rules in self._rules.values() for rule in rules)]
        return {seat for requirement in requirements for quorum in requirement.quorums for seat in quorum.seats}

    def sources_for(self, action: str) -> dict[str, schema.Source]:
        return self._sources_of.get(action, {})

    def facts_by_rule(self, action: str) -> dict[str, frozenset[str]]:
        return {rule.spec.name: rule.facts for rule in self._rules.get(action, [])}

    def content_checks(self, action: str) -> set[str]:
        """The rules and allowances that judge what is proposed, directly or through a source that is told of it."""
        informed = {
            conditions.SOURCE + name
            for name, source in self.sources_for(action).items()
            if set(placeholders.names_in(source.url)) - {"tool"}
        }
        tests = {rule.spec.name: rule.check for rule in self._rules.get(action, [])}
        tests |= {allowance.spec.name: allowance.when for allowance in self.allowances.get(action, [])}
        return {name for name, test in tests.items() if test and (test.reads_content or test.facts & informed)}

    def origins_for(self, action: str) -> list[str]:
        """The parameters whose sources its rules ask about."""
        return [pointer for rule in self._rules[action] for pointer in rule.spec.source_of]

    def target_of(self, action: str) -> JSON:
        settings = self.settings[action]
        return {"mode": settings.mode, "executor": settings.executor, "account": settings.account}

    def convert(self, facts: Mapping[str, JSON], currency: str) -> dict[str, JSON]:
        """The facts, with each total that spans currencies added up at this policy's rates."""
        return {name: self.rates.total(fact, currency) for name, fact in facts.items()}

    def evaluate(self, action: str, parameters: JSON, facts: Mapping[str, JSON]) -> Verdict:
        payment = self.actions[action].payment(parameters)
        currency = payment.currency if payment else ""
        facts = self.convert(facts, currency)
        values = {name: fact["value"] for name, fact in facts.items() if "value" in fact}
        partial = {name: fact for name, fact in facts.items() if rates.PARTS in fact and name not in values}
        at_least = {name: self.rates.at_least(fact, currency) for name, fact in partial.items()}
        verdict, activation = self._apply(self._rules[action], action, parameters, payment, values, at_least)
        if payment:
            verdict.checks.extend(filter(None, (payees.evaluate(facts), duplicates.evaluate(parameters, facts))))
        return drift.apply(allowances.apply(self.allowances[action], verdict, activation, payment, values), values)

    def dry_run(self, action: str, parameters: JSON) -> tuple[Verdict, list[str]]:
        """The verdict of the rules that read no facts, and the titles of those that do."""
        plain = [rule for rule in self._rules[action] if not rule.facts]
        verdict, _ = self._apply(plain, action, parameters, self.actions[action].payment(parameters), {}, {})
        return verdict, [rule.spec.title for rule in self._rules[action] if rule.facts]

    def _apply(
        self,
        rules: Sequence[_Rule],
        action: str,
        parameters: JSON,
        payment: actions.Payment | None,
        facts: JSON,
        at_least: JSON,
    ) -> tuple[Verdict, Any]:
        values = {**facts, "action": action, "parameters": parameters}
        if payment:
            values |= {"amount": payment.amount, "currency": payment.currency}

        limits = [self.rates.limit(rule.spec.limit, payment.currency if payment else "") for rule in rules]
        activations = {
            limit: self.language.activate(values if limit is None else {**values, conditions.LIMIT: limit})
            for limit in {None, *limits}
        }
        checks, escalated = [], []
        for rule, limit in zip(rules, limits, strict=True):
            if check := rule.judge(activations[limit], facts):
                if check["outcome"] == NOT_EVALUABLE and at_least.keys() & rule.facts:
                    # A small part in another currency must not soften what the rest of a total already calls for.
                    known = values | at_least | ({} if limit is None else {conditions.LIMIT: limit})
                    check = verdicts.stricter(check, rule.judge(self.language.activate(known), facts))
                checks.append(check)
                if check["effect"] == "escalate":
                    escalated.append(rule)
        requirement = Requirement.strictest(*dict.fromkeys([ONE_REVIEWER, *(rule.requirement for rule in escalated)]))
        expiry = min((rule.spec.expires_in for rule in escalated if rule.spec.expires_in), default=None)
        return Verdict(checks, requirement, expiry), activations[None]

    def _sources_read_by(self, action: str) -> dict[str, schema.Source]:
        read = {name for rule in self._rules[action] for name in rule.facts}
        read.update(name for allowance in self.allowances[action] for name in allowance.when.facts)
        return {name: source for name, source in self.sources.items() if conditions.SOURCE + name in read}

    def _add_action(self, at: strict_json.Path, name: str, settings: schema.ActionSettings) -> None:
        defined = settings.schema_ is not None or settings.summary is not None
        if name.startswith(f"{CONSOLE}."):
            self._faults.append((at, "Changes to the console are not governed by this file."))
        elif settings.executor == sepa.EXECUTOR and (name != sepa.ACTION or defined):
            self._faults.append((at, f"SEPA carries out {sepa.ACTION} alone."))
        elif settings.executor == sepa.EXECUTOR and settings.account and (holder := settings.account_holder):
            self.actions[name] = sepa.SepaTransfer(settings.account, has_address=bool(holder.town and holder.country))
        elif name in actions.BUILT_IN and not defined:
            self.actions[name] = actions.BUILT_IN[name]
        elif name in actions.BUILT_IN:
            self._faults.append((at, "This action is built in, so it takes no schema or summary."))
        elif settings.schema_ is None or settings.summary is None:
            built_in = ", ".join(actions.BUILT_IN)
            self._faults.append((at, f"Built in are {built_in}. Any other action needs a schema and a summary."))
        else:
            self.actions[name] = action = custom.CustomAction(name, settings.schema_, settings.summary)
            self._faults += [((*at, *path), message) for path, message in action.errors()]

    def _add_rule(self, at: strict_json.Path, spec: schema.Rule) -> None:
        self._claim_name(at, spec.name)
        when, check = self._compile((*at, "when"), spec.when), self._compile((*at, "check"), spec.check)
        reads_limit = any(part and part.reads_limit for part in (when, check))
        if reads_limit and not spec.limit:
            self._faults.append((at, "This rule reads limit, so give one, such as limit: {EUR: 10000}."))
        elif spec.limit and not reads_limit and (when or not spec.when) and (check or not spec.check):
            self._faults.append(((*at, "limit"), "No condition of this rule reads limit, so it would limit nothing."))
        rule = _Rule(spec, when, check, spec.requirement)
        reads_money = any(part and part.reads_money for part in (when, check))
        payments = [name for name, action in (actions.BUILT_IN | self.actions).items() if action.moves_money]
        for action in dict.fromkeys(spec.actions or self._rules):
            if reads_money and action not in payments:
                self._faults.append((at, f"This reads what {action} has not. Say actions: [{', '.join(payments)}]."))
            elif self._is_listed((*at, "actions"), action):
                self._rules[action].append(rule)

    def _add_allowance(self, at: strict_json.Path, spec: schema.Allowance) -> None:
        self._claim_name(at, spec.name)
        action = self.actions.get(spec.action)  # if there is none, that is the error to report
        if action and (mistake := allowances.spec_error(spec, action)):
            self._faults.append((at, mistake))
        when = self._compile((*at, "when"), spec.when)
        if when and when.reads_limit:
            self._faults.append(((*at, "when"), "An allowance has no limit to read. Its limits are its own keys."))
        if self._is_listed((*at, "action"), spec.action) and when:
            self.allowances[spec.action].append(allowances.Allowance(spec, when, self.rates))

    def _claim_name(self, at: strict_json.Path, name: str) -> None:
        if name in self._names:
            self._faults.append(((*at, "name"), "Another rule has this name."))
        self._names.add(name)

    def _is_listed(self, at: strict_json.Path, action: str) -> bool:
        if action not in self.settings:
            self._faults.append((at, f"{action} is not listed under actions."))
        return action in self.settings

    def _compile(self, at: strict_json.Path, source: str | None) -> Condition | None:
        try:
            return None if source is None else self.language.compile(source)
        except ValueError as error:
            self._faults.append((at, str(error)))
            return None
