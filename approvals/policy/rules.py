"""A policy, loaded. Evaluating it is a pure function of the proposal and the facts, so it can be replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from approvals import actions
from approvals.actions import permission, placeholders, requests, sepa
from approvals.core import endpoints, exceptions
from approvals.policy import (
    allowances,
    clock,
    conditions,
    drift,
    duplicate_check,
    invoice_check,
    payee_check,
    rates,
    schema,
    tool_check,
    verdicts,
)
from approvals.policy.compiler import Compiler, Rule
from approvals.policy.shell import names as shell
from approvals.policy.verdicts import NOT_EVALUABLE, ONE_REVIEWER, SATISFIED, Verdict
from approvals.policy.yaml_file import YamlFile
from audit.proof.canonical import JSON
from audit.proof.quorum import OWNER, REVIEWER, Requirement, seat_for


class Policy:
    @classmethod
    def draft(cls, source: str) -> Policy:
        """Loads a proposed policy. It has stricter checks than a stored one, which must always load."""
        policy = cls(source)
        errors: list[exceptions.FieldError] = [
            (("sources", name, "url"), f"{endpoints.USE_HTTPS}.")
            for name, each in policy.sources.items()
            if each.is_cleartext
        ]
        errors += policy._draft_errors
        if errors:
            raise YamlFile(source).errors(errors)
        return policy

    def __init__(self, source: str, digest: str = "") -> None:
        """Raises ConfigError, which gives the line of each error."""
        self.source, self.digest = source, digest
        file = YamlFile(source)
        spec = file.validate(schema.PolicyFile)
        self.settings, self.sources = spec.actions, spec.sources
        compiled = Compiler(spec)
        if compiled.errors:
            raise file.errors(compiled.errors)
        self.rates, self.environment = compiled.rates, compiled.environment
        self.actions, self.allowances, self._rules = compiled.actions, compiled.allowances, compiled.rules
        self.implied_payments, self._draft_errors = compiled.implied_payments, compiled.draft_errors
        self.groups_of = {action: self._groups_concerned_with(action) for action in spec.actions}
        self._facts_of = {action: self._facts_read_by(action) for action in spec.actions}
        self._sources_of = {action: self._sources_read_by(action) for action in spec.actions}

    @property
    def roles(self) -> set[str]:
        """Those that its rules can ask to sign."""
        requirements = [ONE_REVIEWER, *(rule.requirement for rules in self._rules.values() for rule in rules)]
        return set().union(*(requirement.seats for requirement in requirements), *self.groups_of.values())

    def requirement(self, action: str, demands: Sequence[Requirement], *, is_payment: bool = False) -> Requirement:
        """Who must sign a proposal of this action, on which rules have made these demands."""
        requirement = Requirement.strictest(*dict.fromkeys([ONE_REVIEWER, *demands]))
        anyone = set(self.groups_of[action]) or {REVIEWER}
        if self.settings[action].owner_confirms and not is_payment and not any(each.quorums for each in demands):
            anyone.add(OWNER)
        return requirement if anyone == {REVIEWER} else requirement.with_seat_replaced(REVIEWER, seat_for(anyone))

    def longest_permission(self, action: str) -> timedelta | None:
        """None if it admits no standing permission for this action."""
        return self.settings[action].permission_up_to if action in self.settings else None

    def bars_permission(self, action: str, checks: Sequence[JSON]) -> bool:
        """Whether a check is violated or not evaluable. An allowance that cannot be evaluated just does not apply."""
        inapplicable = {(allowance.spec.name, NOT_EVALUABLE) for allowance in self.allowances.get(action, [])}
        return any(
            each["outcome"] != SATISFIED and (each["rule"], each["outcome"]) not in inapplicable for each in checks
        )

    def always_demanded(self, action: str) -> Requirement:
        """What every proposal of an action needs, and so a permission for it too. No dialog can show a permission."""
        always = [rule.requirement for rule in self._rules[action] if rule.is_unconditional]
        return replace(self.requirement(action, always, is_payment=True), confirmed_by_browser=False)

    def _groups_concerned_with(self, action: str) -> frozenset[str]:
        """Those that it is visible to, and those that its rules ask to sign. Empty if it concerns every reviewer."""
        if not (listed := self.settings[action].visible_to):
            return frozenset()
        asked = {role for rule in self._rules[action] for role in rule.requirement.seats}
        return frozenset({*map(schema.role_of, listed), *asked} - {REVIEWER})

    @property
    def paying_accounts(self) -> list[schema.PayingAccount]:
        """Each executor that it names, with the account that is debited there, if any."""
        return [each for settings in self.settings.values() for each in settings.paying_accounts.values()]

    @property
    def sepa_holders(self) -> dict[str, schema.AccountHolder]:
        """The holder of each account that pays by SEPA file."""
        by_sepa = [each for each in self.paying_accounts if each.executor == sepa.EXECUTOR]
        return {each.account: each.account_holder for each in by_sepa if each.account and each.account_holder}

    def sources_for(self, action: str) -> dict[str, schema.Source]:
        return self._sources_of.get(action, {})

    def reads_clock(self, action: str) -> bool:
        return not self._facts_of[action].isdisjoint(clock.FACTS)

    def reads_shell(self, action: str) -> bool:
        return not self._facts_of[action].isdisjoint(shell.FACTS)

    def rules_for(self, action: str) -> list[Rule]:
        return self._rules.get(action, [])

    def facts_by_rule(self, action: str) -> dict[str, frozenset[str]]:
        return {rule.spec.name: rule.facts for rule in self._rules.get(action, [])}

    def content_checks(self, action: str) -> set[str]:
        """The rules and allowances that judge what is proposed, directly or through a source that is told of it."""
        informed = {
            conditions.SOURCE + name
            for name, source in self.sources_for(action).items()
            if set(placeholders.names_in(source.url)) - {"tool"}
        }
        checks = {rule.spec.name: rule.check for rule in self._rules.get(action, [])}
        checks |= {allowance.spec.name: allowance.when for allowance in self.allowances.get(action, [])}
        return {name for name, check in checks.items() if check and (check.reads_content or check.facts & informed)}

    def origins_for(self, action: str) -> list[str]:
        """The parameters whose sources its rules ask about."""
        return [pointer for rule in self._rules[action] for pointer in rule.spec.source_of]

    def target_of(self, action: str, parameters: JSON) -> JSON:
        """For parameters that the action has normalised."""
        settings = self.settings[action]
        stated = {"mode": settings.mode, "executor": settings.executor, "account": settings.account}
        return stated | self.actions[action].target(parameters)

    def document_target(self, action: str, parameters: JSON, proposal: str) -> JSON:
        """The target, with the request that would carry out this proposal. Raises InvalidInput if none can be built."""
        target = self.target_of(action, parameters)
        settings = self.settings[action]
        if template := settings.request_for(target["account"], parameters["currency"] if settings.accounts else ""):
            payment = self.actions[action].payment(parameters)
            target["request"] = template.build(requests.Builder(proposal, parameters, payment, target["account"]))
        return target

    def payment_as_assessed(self, action: str, parameters: JSON, facts: Mapping[str, JSON]) -> actions.Payment | None:
        """Every payment has the fact about duplicates, but for one that was assessed before its action became one."""
        if action in self.implied_payments and duplicate_check.FACT not in facts:
            return None
        return self.actions[action].payment(parameters)

    def convert(self, facts: Mapping[str, JSON], currency: str) -> dict[str, JSON]:
        """The facts, with each total that spans currencies added up at this policy's rates."""
        return {name: self.rates.total(fact, currency) for name, fact in facts.items()}

    def evaluate(self, action: str, parameters: JSON, facts: Mapping[str, JSON]) -> Verdict:
        payment = self.payment_as_assessed(action, parameters, facts)
        currency = payment.currency if payment else ""
        facts = self.convert(facts, currency)
        values = {name: fact["value"] for name, fact in facts.items() if "value" in fact}
        unconverted = {name: fact for name, fact in facts.items() if rates.PARTS in fact and name not in values}
        at_least = {name: self.rates.at_least(fact, currency) for name, fact in unconverted.items()}
        verdict, activation = self._evaluate_rules(self._rules[action], action, parameters, payment, values, at_least)
        if payment:
            block = payee_check.evaluate(facts) if payment.account else None
            repeats = duplicate_check.evaluate(payment, parameters, facts), invoice_check.evaluate(facts)
            verdict.checks.extend(filter(None, (block, payee_check.evaluate_change(facts), *repeats)))
        verdict = tool_check.apply(verdict, values, is_payment=bool(payment))
        if not verdict.requirement.quorums:
            return verdict
        return drift.apply(allowances.apply(self.allowances[action], verdict, activation, payment, values), values)

    def dry_run(self, action: str, parameters: JSON) -> tuple[Verdict, list[str]]:
        """The verdict of the rules that read no facts, and the titles of those that do."""
        without_facts = [rule for rule in self._rules[action] if not rule.facts]
        verdict, _ = self._evaluate_rules(
            without_facts, action, parameters, self.actions[action].payment(parameters), {}, {}
        )
        return verdict, [rule.spec.title for rule in self._rules[action] if rule.facts]

    def _evaluate_rules(
        self,
        rules: Sequence[Rule],
        action: str,
        parameters: JSON,
        payment: actions.Payment | None,
        facts: JSON,
        at_least: JSON,
    ) -> tuple[Verdict, Any]:
        """Also returns the CEL activation. `at_least` holds a lower bound of each total that lacks an exchange rate."""
        values = {**facts, "action": action, "parameters": parameters}
        if payment:
            values |= {"amount": payment.amount, "currency": payment.currency}

        limits = [self.rates.limit(rule.spec.limit, payment.currency if payment else "") for rule in rules]
        activations = {
            limit: self.environment.activate(values if limit is None else {**values, conditions.LIMIT: limit})
            for limit in {None, *limits}
        }
        checks, escalated = [], []
        for rule, limit in zip(rules, limits, strict=True):
            if check := rule.evaluate(activations[limit], facts):
                if check["outcome"] == NOT_EVALUABLE and at_least.keys() & rule.facts:
                    # A small part in another currency must not soften what the rest of a total already calls for.
                    known = values | at_least | ({} if limit is None else {conditions.LIMIT: limit})
                    check = verdicts.stricter(check, rule.evaluate(self.environment.activate(known), facts))
                checks.append(check)
                if check["effect"] == "escalate":
                    escalated.append(rule)
        requirement = self.requirement(action, [rule.requirement for rule in escalated], is_payment=bool(payment))
        if isinstance(self.actions[action], permission.PermissionRequest):
            requirement = Requirement.strictest(requirement, self.always_demanded(parameters["action"]))
        expiry = min((rule.spec.expires_in for rule in escalated if rule.spec.expires_in), default=None)
        return Verdict(checks, requirement, expiry), activations[None]

    def _facts_read_by(self, action: str) -> set[str]:
        read = {name for rule in self._rules[action] for name in rule.facts}
        return read | {name for allowance in self.allowances[action] for name in allowance.when.facts}

    def _sources_read_by(self, action: str) -> dict[str, schema.Source]:
        read = self._facts_of[action]
        return {name: source for name, source in self.sources.items() if conditions.SOURCE + name in read}
