"""Example cases: what a policy's author expects of it, checked without a database."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.utils import timezone
from pydantic import RootModel

from approvals.core import exceptions
from approvals.policy import allowances, duplicate_check, parameter_sources, schema, wording
from approvals.policy.rules import Policy
from approvals.policy.shell import facts as shell
from approvals.policy.yaml_file import YamlFile
from audit.proof.canonical import JSON


class Example(schema.Section):
    name: str
    action: str
    parameters: schema.FreeForm
    facts: schema.FreeForm = {}
    needs: str
    checks: dict[str, Literal["satisfied", "violated", "not_evaluable"]] = {}


class Result(NamedTuple):
    name: str
    failures: list[str]


def run(policy: Policy, source: str) -> list[Result]:
    """Raises ConfigError if the cases cannot be read."""
    file = YamlFile(source)
    examples = file.validate(RootModel[list[Example]]).root
    if not examples:
        raise file.errors([((), "There are no cases.")])
    return [Result(example.name, list(_failures(policy, example))) for example in examples]


def _failures(policy: Policy, example: Example) -> Iterator[str]:
    if example.action not in policy.actions:
        yield f"the policy has no action {example.action}"
        return
    try:
        parameters = policy.actions[example.action].normalise(example.parameters)
    except exceptions.InvalidInput as error:
        yield f"it would be refused: {error.detail}"
        return
    payment = policy.actions[example.action].payment(parameters)
    amount = payment.amount if payment else None
    defaults = allowances.best_case_facts(policy.allowances[example.action], amount, timezone.now().date())
    defaults[duplicate_check.FACT] = duplicate_check.NONE
    defaults[parameter_sources.FACT] = {}
    if errors := list(_fact_errors(policy, example.facts, defaults)):
        yield from errors
        return

    facts = shell.of_proposal(policy, example.action, parameters)
    facts |= {name: {"value": value} for name, value in (defaults | example.facts).items()}
    verdict = policy.evaluate(example.action, parameters, facts)
    if (needs := wording.describe_verdict(verdict)) != example.needs:
        yield f'needs is "{needs}", not "{example.needs}"'
    outcomes = {check["rule"]: check["outcome"] for check in verdict.checks}
    for rule, expected in example.checks.items():
        if outcomes.get(rule) != expected:
            yield f"{rule} is {outcomes.get(rule, 'not applied')}, not {expected}"


def _fact_errors(policy: Policy, facts: JSON, defaults: JSON) -> Iterator[str]:
    for name, value in facts.items():
        if name not in defaults and name not in policy.environment.facts:
            yield f"there is no fact {name}"
        elif name.endswith(".total_24h") and type(value) is not int:
            yield f"{name} is a whole number of minor units"
        elif name in defaults and type(value) is not type(defaults[name]):
            yield f"{name} is written like {defaults[name]}"
        try:
            policy.environment.check_value(name, value)
        except ValueError as error:
            yield str(error)
