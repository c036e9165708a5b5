"""CEL conditions: type-checked when the policy is loaded, and true, false or not evaluable when run."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from cel_expr_python import cel

from approvals.actions import money
from approvals.policy import clock
from approvals.policy.shell import names as shell

# From the document
_DOCUMENT_VARIABLES = {
    "action": cel.Type.STRING,
    "parameters": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
    "amount": cel.Type.INT,
    "currency": cel.Type.STRING,
}
# From the console's own records
_FACTS = {
    "agent.name": cel.Type.STRING,
    "agent.total_24h": cel.Type.INT,
    "payee.status": cel.Type.STRING,
    "payee.total_24h": cel.Type.INT,
    **dict.fromkeys(clock.FACTS, cel.Type.STRING),
    **dict.fromkeys(shell.BOOLEANS, cel.Type.BOOL),
    **dict.fromkeys(shell.LISTS, cel.Type.List(cel.Type.STRING)),
}
LIMIT = "limit"  # the rule's own, in the proposal's currency
SOURCE = "source."  # and its name

# A number is dynamic, so that it compares with 5 as well as with 5.5.
_TYPES = {"number": cel.Type.DYN, "string": cel.Type.STRING, "boolean": cel.Type.BOOL}
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'')
_NAME = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?:\s*(\.)\s*([A-Za-z_]\w*))?")
_COMPARED = re.compile(r"""(?<![\w.])([\w.]+)\s*(?:[=!]=\s*(["'][^"']*["'])|in\s*(\[[^\]]*\]))""")
_CLOCK_ORDERED = re.compile(r"""(?<![\w.])(clock\.\w+)\s*[<>]=?\s*["']([^"']*)["']""")
_CLOCK_REVERSED = re.compile(r"""["']([^"']*)["']\s*[<>=!]=?\s*(clock\.\w+)""")
_EFFECT_SOUGHT = re.compile(r"""["']([^"']*)["']\s*in\s*shell\.found\b""")
_MONEY = r"(?<![\w.])(?:amount|(?:payee|agent)\.total_24h)\b"
_BARE_NUMBER = re.compile(rf"{_MONEY}\s*[<>=!]=?\s*[1-9]|(?<![\w.])[1-9][\d.]*\s*[<>=!]=?\s*{_MONEY}")
_PAYMENT_VARIABLES = {"amount", "currency", LIMIT, "agent.total_24h", "payee.status", "payee.total_24h"}
_CONTENT_VARIABLES = {"amount", "parameters", "payee.status", "payee.total_24h", *shell.FACTS}
_TOOL_NAME = re.compile(r"""\bparameters\s*(?:\.\s*tool\b|\[\s*["']tool["']\s*\])""")
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(")
PAYEE_STATUSES = ("known", "new", "blocked", "other_account", "other_name")


@dataclass(frozen=True)
class Condition:
    program: Any
    facts: frozenset[str]  # that it reads
    reads_limit: bool
    reads_money: bool
    reads_content: bool  # the amount, the payee, or any parameter but the name of a tool
    rereads_parameters: bool  # inside a loop, so that its cost can grow with the square of their size

    def holds(self, activation: Any) -> bool | None:
        """None where it is not evaluable. An error's value is its message."""
        try:
            value = self.program.eval(activation).value()
        except RuntimeError:  # it went past CEL's limit of 10,000 iterations
            return None
        return value if isinstance(value, bool) else None


def _reads_content(source: str) -> bool:
    code = _STRING.sub("", _TOOL_NAME.sub("", source))
    return any({name, f"{name}.{member}"} & _CONTENT_VARIABLES for name, _, member in _NAME.findall(code))


def _rereads_parameters(code: str) -> bool:
    for loop in _LOOP.finditer(code):
        depths = accumulate({"(": 1, ")": -1}.get(character, 0) for character in code[loop.end() :])
        body = code[loop.end() :][: next((at for at, depth in enumerate(depths) if depth < 0), None)]
        if re.search(r"(?<![\w.])parameters\b", body) or _LOOP.search(body):
            return True
    return False


def compile_expression(environment: Any, source: str) -> Any:
    """Raises ValueError, which says where the mistake is."""
    try:
        return environment.compile(source)
    except RuntimeError as error:
        found = re.search(r"<input>:\d+:(\d+): (.*?)(?: \(in container ''\))?(?: \[\w+\])?$", str(error), re.M)
        raise ValueError(f"At character {found[1]}: {found[2]}." if found else str(error)) from None


class Environment:
    """The names that one policy's conditions may use."""

    def __init__(self, source_types: Mapping[str, str], actions: Collection[str], *, has_payments: bool) -> None:
        self._choices = {"payee.status": PAYEE_STATUSES, clock.WEEKDAY: clock.WEEKDAYS, "action": actions}
        self._has_payments = has_payments
        self._facts = _FACTS | {SOURCE + name: _TYPES[kind] for name, kind in source_types.items()}
        self._environment = cel.NewEnv(variables={**_DOCUMENT_VARIABLES, **self._facts, LIMIT: cel.Type.INT})

    @property
    def facts(self) -> Collection[str]:
        return self._facts.keys()

    def compile(self, source: str) -> Condition:
        program = compile_expression(self._environment, source)
        if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("A condition must be true or false.")
        for name, *literals in _COMPARED.findall(source):
            for literal in _STRING.findall("".join(literals)):
                self.check_value(name, literal[1:-1])
        for name, literal in _CLOCK_ORDERED.findall(source) + [each[::-1] for each in _CLOCK_REVERSED.findall(source)]:
            self.check_value(name, literal)
        if misspelt := set(_EFFECT_SOUGHT.findall(source)) - set(shell.EFFECTS):
            raise ValueError(f"{shell.FOUND} never has {min(misspelt)}. It can have {', '.join(shell.EFFECTS)}.")
        code = _STRING.sub("", source)
        if re.search(r"clock\.weekday\s*[<>]|[<>]=?\s*clock\.weekday", code):
            raise ValueError('Days would be compared by their spelling. List them: in ["saturday", "sunday"].')
        names = {"".join(parts) for parts in _NAME.findall(code)}
        if _BARE_NUMBER.search(code):
            raise ValueError("A bare number has no currency, and would be minor units. Compare with limit.")
        if re.search(r"parameters\.amount\s*[<>]|[<>]=?\s*parameters\.amount\b", code) and self._has_payments:
            raise ValueError("parameters.amount is text. Compare amount with limit.")
        return Condition(
            program,
            facts=frozenset(names.intersection(self._facts)),
            reads_limit=LIMIT in names,
            reads_money=bool(names & _PAYMENT_VARIABLES),
            reads_content=_reads_content(source),
            rereads_parameters=_rereads_parameters(code),
        )

    def check_value(self, name: str, value: object) -> None:
        """A misspelt value would never match, and so would switch its rule off."""
        clock.check_value(name, value)
        if name == "currency" and money.currency_code(str(value)) != value:
            raise ValueError(f"Write the currency as {str(value).upper()}.")
        if name in self._choices and value not in self._choices[name]:
            raise ValueError(f"{name} is never {value}. It is one of {', '.join(self._choices[name])}.")

    def activate(self, values: Mapping[str, Any]) -> Any:
        return self._environment.Activation(values)
