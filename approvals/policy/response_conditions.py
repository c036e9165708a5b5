"""The CEL expressions that read a REST API's response. They are checked with the policy, and run by the worker."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

from approvals.policy import conditions

_ENVIRONMENT = cel.NewEnv(
    variables={"response": cel.Type.Map(cel.Type.STRING, cel.Type.DYN), "proposal": cel.Type.STRING}
)
_UNKNOWN_PART = re.compile(r"(?<![\w.\"'])response\s*\.\s*(?!(?:status|headers|body)\b)(\w+)")
_NOT_IN_CEL_STRINGS = re.compile("[\0\ud800-\udfff]")  # it would end the string at the one, and raise at the others


@lru_cache(256)
def _compile(source: str) -> Any:
    program = conditions.compile_expression(_ENVIRONMENT, source)
    if unknown := _UNKNOWN_PART.search(source):
        raise ValueError(f"A response has status, headers and body. Did you mean response.body.{unknown[1]}?")
    return program


def check_condition(source: str) -> str:
    if _compile(source).return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("A condition must be true or false")
    return source


def check_text(source: str) -> str:
    if _compile(source).return_type() not in (cel.Type.STRING, cel.Type.INT, cel.Type.DYN):
        raise ValueError("This must give a string or a whole number")
    return source


class Reading:
    """One response. An expression that cannot be evaluated on it does not hold, and gives no text."""

    def __init__(self, response: Mapping[str, Any], proposal: str) -> None:
        self._activation = _ENVIRONMENT.Activation({"response": _for_cel(response), "proposal": proposal})

    def holds(self, source: str) -> bool:
        result = self._evaluate(source)
        return result is not None and result.value() is True

    def text(self, source: str | None) -> str:
        result = self._evaluate(source) if source else None
        return str(result.value()) if result is not None and result.type() in (cel.Type.STRING, cel.Type.INT) else ""

    def _evaluate(self, source: str) -> Any:
        try:
            return _compile(source).eval(self._activation)
        except RuntimeError:  # it went past CEL's limit of 10,000 iterations
            return None


def _for_cel(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_for_cel(key): _for_cel(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_for_cel(item) for item in value]
    if isinstance(value, str):
        return _NOT_IN_CEL_STRINGS.sub("\ufffd", value)
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value
