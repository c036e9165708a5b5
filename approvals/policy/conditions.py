"""CEL conditions: type-checked when the policy is loaded, and true, false or not evaluable when run."""

import re
from collections.abc import Mapping
from typing import Any

from cel_expr_python import cel

# From the document
GIVEN = {
    "action": cel.Type.STRING,
    "parameters": cel.Type.Map(cel.Type.STRING, cel.Type.DYN),
    "amount": cel.Type.INT,
    "currency": cel.Type.STRING,
}
# From the console's own records
FACTS = {
    "agent.name": cel.Type.STRING,
    "agent.total_24h": cel.Type.INT,
    "payee.status": cel.Type.STRING,
    "payee.total_24h": cel.Type.INT,
}
LIMIT = "limit"  # the rule's own, in the proposal's currency

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'')
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)?")
_ENVIRONMENT = cel.NewEnv(variables={**GIVEN, **FACTS, LIMIT: cel.Type.INT})


class Condition:
    def __init__(self, source: str) -> None:
        try:
            self._program = _ENVIRONMENT.compile(source)
        except RuntimeError as error:
            found = re.search(r"<input>:\d+:(\d+): (.*?)(?: \(in container ''\))?$", str(error), re.MULTILINE)
            raise ValueError(f"At character {found[1]}: {found[2]}." if found else str(error)) from None
        if self._program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("A condition must be true or false.")
        self.names = frozenset(_NAME.findall(_STRING.sub("", source)))

    def holds(self, values: Mapping[str, Any]) -> bool | None:
        result = self._program.eval(_ENVIRONMENT.Activation(values))
        return bool(result.value()) if result.type() == cel.Type.BOOL else None
