"""Turns a policy file into actions, rules and allowances, and finds the errors that its schema cannot."""

from dataclasses import dataclass
from typing import Any

from approvals import actions
from approvals.actions import custom, custom_payment, gateway_call, payment_mapping, permission, sepa
from approvals.actions.paying_accounts import Route, RoutedTransfer
from approvals.actions.tool_call import ToolCall
from approvals.actions.transfer import Transfer
from approvals.core import exceptions
from approvals.policy import (
    allowances,
    conditions,
    drift,
    duplicate_check,
    parameter_sources,
    payee_check,
    rates,
    schema,
    verdicts,
)
from approvals.policy.conditions import Condition
from approvals.policy.verdicts import NOT_EVALUABLE, SATISFIED, VIOLATED
from audit.proof import signers, strict_json
from audit.proof.canonical import JSON
from audit.proof.quorum import Requirement
from audit.proof.targets import CONSOLE

_NAME_THE_TOOL = "Say which tool it is, as in tools: {refund: {payment: …}}."


@dataclass(frozen=True)
class Rule:
    spec: schema.Rule
    when: Condition | None
    check: Condition | None
    requirement: Requirement

    @property
    def facts(self) -> frozenset[str]:
        """The names of the facts that it reads."""
        names = {name for condition in (self.when, self.check) if condition for name in condition.facts}
        if self.spec.source_of:
            names.add(parameter_sources.FACT)
        return frozenset(names)

    @property
    def is_unconditional(self) -> bool:
        """Whether it makes its demand of every proposal."""
        return not (self.when or self.check or self.spec.source_of)

    def evaluate(self, activation: Any, facts: JSON) -> JSON | None:
        """The result of its check, or None if the rule does not apply."""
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


def _route(name: str, paying: schema.PayingAccount) -> Route:
    transfer = Transfer()
    if paying.executor == sepa.EXECUTOR and paying.account and (holder := paying.account_holder):
        transfer = sepa.SepaTransfer(paying.account, has_address=bool(holder.town and holder.country))
    return Route(name, paying.account, paying.currency, paying.executor, transfer)


class Compiler:
    """Collects every error, each with its path in the file. If there is any, the rest must not be used."""

    def __init__(self, spec: schema.PolicyFile) -> None:
        self._listed = spec.actions.keys()
        self.rates = rates.Rates(spec.exchange_rates)
        self.actions: dict[str, actions.Action] = {}
        self.allowances: dict[str, list[allowances.Allowance]] = {name: [] for name in spec.actions}
        self.rules: dict[str, list[Rule]] = {name: [] for name in spec.actions}
        self._names = {duplicate_check.RULE, payee_check.RULE, drift.RULE}
        self.errors: list[exceptions.FieldError] = []
        self.draft_errors: list[exceptions.FieldError] = []  # what a stored policy may say, and a new one may not
        self.implied_payments: set[str] = set()  # payments by `amount` and `currency`, as they once were not

        for name, settings in spec.actions.items():
            if settings is schema.PERMISSION_SETTINGS:  # which comes last
                self._add_permission_request(spec)
                continue
            self._add_action(("actions", name), name, settings)
            if settings.owner_confirms and (action := self.actions.get(name)):
                self._check_owner_confirms(("actions", name, "owner_confirms"), action, settings)
        for name, settings in spec.actions.items():
            for listed_as, paying in settings.paying_accounts.items():
                if paying.request and not self.errors:  # its placeholders are checked against a sound schema
                    errors = paying.request.errors(self.actions[name], has_account=bool(paying.account))
                    holder = () if paying.request is settings.request else ("accounts", listed_as)
                    self.errors += [(("actions", name, *holder, "request", *path), message) for path, message in errors]
        self.environment = conditions.Environment(
            {name: source.type for name, source in spec.sources.items()},
            spec.actions,
            has_payments=any(isinstance(action, actions.PaymentAction) for action in self.actions.values()),
        )
        for number, rule in enumerate(spec.rules):
            self._add_rule(("rules", number), rule)
        for number, allowance in enumerate(spec.allow):
            self._add_allowance(("allow", number), allowance)

    def _add_action(self, path: strict_json.Path, name: str, settings: schema.ActionSettings) -> None:
        has_definition = settings.schema_ is not None or settings.summary is not None
        if name.startswith(f"{CONSOLE}."):
            self.errors.append((path, "Changes to the console are not governed by this file."))
        elif name.startswith(gateway_call.PREFIX) and not has_definition:
            self._add_gateway(path, name, settings)
        elif settings.tools and name != ToolCall.name:
            self.errors.append(((*path, "tools"), "This is for tool.call, and for a gateway: mcp.NAME with no schema."))
        elif name == ToolCall.name and settings.states_payment:
            self.errors.append(((*path, "payment"), _NAME_THE_TOOL))
        elif name in actions.BUILT_IN and settings.states_payment:
            self.errors.append(((*path, "payment"), "This action is built in, so it takes no payment key."))
        elif settings.executor == sepa.EXECUTOR and (name != sepa.ACTION or has_definition):
            self.errors.append((path, f"SEPA carries out {sepa.ACTION} alone."))
        elif name == Transfer.name and not has_definition:
            self.actions[name] = RoutedTransfer([_route(*each) for each in settings.paying_accounts.items()])
        elif settings.accounts:
            self.errors.append(((*path, "accounts"), f"This is for {Transfer.name}. Other actions take one account."))
        elif name == ToolCall.name and not has_definition:
            self.actions[name] = ToolCall(settings.tool_payments)
        elif name in actions.BUILT_IN and not has_definition:
            self.actions[name] = actions.BUILT_IN[name]
        elif name in actions.BUILT_IN:
            self.errors.append((path, "This action is built in, so it takes no schema or summary."))
        elif settings.schema_ is None or settings.summary is None:
            built_in = ", ".join(actions.BUILT_IN)
            self.errors.append((path, f"Built in are {built_in}. Any other action needs a schema and a summary."))
        else:
            mapping = settings.payment if settings.states_payment else custom_payment.implied_mapping(settings.schema_)
            if mapping == payment_mapping.IMPLIED:
                self.implied_payments.add(name)
            definition = name, settings.schema_, settings.summary
            action = custom_payment.CustomPayment(*definition, mapping) if mapping else custom.CustomAction(*definition)
            self.actions[name] = action
            self.errors += [((*path, *inner), message) for inner, message in action.errors()]

    def _add_permission_request(self, spec: schema.PolicyFile) -> None:
        longest = {name: spec.actions[name].permission_up_to for name in self.actions}
        admitted = {name: (self.actions[name], duration) for name, duration in longest.items() if duration}
        self.actions[permission.NAME] = permission.PermissionRequest(admitted)

    def _add_gateway(self, path: strict_json.Path, name: str, settings: schema.ActionSettings) -> None:
        if settings.states_payment:
            self.errors.append(((*path, "payment"), _NAME_THE_TOOL))
        elif settings.executor in (None, sepa.EXECUTOR) or settings.request or settings.accounts:
            self.errors.append((path, "A gateway needs an executor of type mcp, and takes no request or accounts."))
        else:
            self.actions[name] = gateway_call.GatewayCall(name, settings.tool_payments)

    def _check_owner_confirms(
        self, path: strict_json.Path, action: actions.Action, settings: schema.ActionSettings
    ) -> None:
        if not signers.admits_owner({"action": action.name, "target": {"mode": settings.mode}}) or action.moves_money:
            self.errors.append((path, "An owner can confirm only tool.call in gate mode, and never a payment."))

    def _add_rule(self, path: strict_json.Path, spec: schema.Rule) -> None:
        self._reserve_name(path, spec.name)
        when, check = self._compile((*path, "when"), spec.when), self._compile((*path, "check"), spec.check)
        all_compiled = (when or not spec.when) and (check or not spec.check)
        reads_limit = any(part and part.reads_limit for part in (when, check))
        if reads_limit and not spec.limit:
            self.errors.append((path, "This rule reads limit, so give one, such as limit: {EUR: 10000}."))
        elif spec.limit and not reads_limit and all_compiled:
            self.errors.append(((*path, "limit"), "No condition of this rule reads limit, so it would limit nothing."))
        rule = Rule(spec, when, check, spec.requirement)
        reads_money = any(part and part.reads_money for part in (when, check))
        payments = [name for name, action in (actions.BUILT_IN | self.actions).items() if action.moves_money]
        for action in dict.fromkeys(spec.actions or self.rules):
            is_for_permission = isinstance(self.actions.get(action), permission.PermissionRequest)
            if is_for_permission and not spec.actions and (reads_money or spec.confirmed_by_browser):
                continue  # it is for the payments that the file lists, and the file does not list this action
            if reads_money and action not in payments:
                self.errors.append((path, f"This reads what {action} has not. Say actions: [{', '.join(payments)}]."))
            elif spec.confirmed_by_browser and action not in payments:
                message = f"{action} is no payment for a browser to confirm. Say actions: [{', '.join(payments)}]."
                self.errors.append(((*path, "confirmed_by_browser"), message))
            elif self._check_listed((*path, "actions"), action):
                self.rules[action].append(rule)

    def _add_allowance(self, path: strict_json.Path, spec: schema.Allowance) -> None:
        self._reserve_name(path, spec.name)
        action = self.actions.get(spec.action)  # if there is none, that is the error to report
        if action and (error := allowances.spec_error(spec, action)):
            (self.draft_errors if spec.action in self.implied_payments else self.errors).append((path, error))
        when = self._compile((*path, "when"), spec.when)
        if when and when.reads_limit:
            self.errors.append(((*path, "when"), "An allowance has no limit to read. Its limits are its own keys."))
        if self._check_listed((*path, "action"), spec.action) and when:
            self.allowances[spec.action].append(allowances.Allowance(spec, when, self.rates))

    def _reserve_name(self, path: strict_json.Path, name: str) -> None:
        if name in self._names:
            self.errors.append(((*path, "name"), "Another rule has this name."))
        self._names.add(name)

    def _check_listed(self, path: strict_json.Path, action: str) -> bool:
        if action not in self._listed:
            self.errors.append((path, f"{action} is not listed under actions."))
        return action in self._listed

    def _compile(self, path: strict_json.Path, source: str | None) -> Condition | None:
        try:
            return None if source is None else self.environment.compile(source)
        except ValueError as error:
            self.errors.append((path, str(error)))
            return None
