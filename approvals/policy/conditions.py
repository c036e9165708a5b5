"""CEL conditions: type-checked when the policy is loaded, and true, false or not evaluable when run."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from cel_expr_python import cel

# From the document
_GIVEN = {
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
}
LIMIT = "limit"  # the rule's own, in the proposal's currency
SOURCE = "source."  # and its name

# A number is dynamic, so that it compares with 5 as well as with 5.5.
_TYPES = {"number": cel.Type.DYN, "string": cel.Type.STRING, "boolean": cel.Type.BOOL}
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'')
_NAME = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?:\s*(\.)\s*([A-Za-z_]\w*))?")
_PAYEE_STATUS = re.compile(r"""payee\.status\s*(?:[=!]=\s*(["'][^"']*["'])|in\s*(\[[^\]]*\]))""")
PAYEE_STATUSES = ("known", "new", "blocked", "other_account", "other_name")


@dataclass(frozen=True)
class Condition:
    program: Any
    facts: frozenset[str]  # that it reads
    reads_limit: bool

    def holds(self, activation: Any) -> bool | None:
        """None where it is not evaluable. An error's value is its message."""
        value = self.program.eval(activation).value()
        return value if isinstance(value, bool) else None


class Language:
    """The names that one policy's conditions may use."""

    def __init__(self, source_types: Mapping[str, str]) -> None:
        self._facts = _FACTS | {SOURCE + name: _TYPES[kind] for name, kind in source_types.items()}
        self._environment = cel.NewEnv(variables={**_GIVEN, **self._facts, LIMIT: cel.Type.INT})

    @property
    def facts(self) -> Collection[str]:
        return self._facts.keys()

    def compile(self, source: str) -> Condition:
        try:
            program = self._environment.compile(source)
        except RuntimeError as error:
            found = re.search(r"<input>:\d+:(\d+): (.*?)(?: \(in container ''\))?(?: \[\w+\])?$", str(error), re.M)
            raise ValueError(f"At character {found[1]}: {found[2]}." if found else str(error)) from None
        if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("A condition must be true or false.")
        for compared in _PAYEE_STATUS.findall(source):
            for status in set(re.findall(r"\w+", "".join(compared))).difference(PAYEE_STATUSES):
                raise ValueError(f"payee.status is never {status}. It is one of {', '.join(PAYEE_STATUSES)}.")
        names = {"".join(parts) for parts in _NAME.findall(_STRING.sub("", source))}
        return Condition(program, frozenset(names.intersection(self._facts)), LIMIT in names)

    def activate(self, values: Mapping[str, Any]) -> Any:
        return self._environment.Activation(values)
