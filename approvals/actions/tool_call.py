"""A call to one of the agent's own tools, with any arguments."""

import json
from itertools import islice
from typing import Any

from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH, Action
from approvals.actions.fields import ExactName
from approvals.core import validation
from audit.proof.canonical import JSON

_ARGUMENTS_IN_SUMMARY = 8
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Parameters(validation.StrictModel):
    tool: ExactName
    arguments: dict[str, Any]


class ToolCall(Action):
    name = "tool.call"
    parameters_model = Parameters
    template = "actions/tool_call.html"
    template_parameters = frozenset({"tool", "arguments"})
    is_tool_call = True

    def normalise(self, parameters: JSON) -> JSON:
        validation.validate(Parameters, parameters, PARAMETERS)
        return parameters

    def summary(self, parameters: JSON) -> str:
        arguments = sorted(parameters["arguments"].items())
        shown = [f"{name}={_json_prefix(value)}" for name, value in arguments[:_ARGUMENTS_IN_SUMMARY]]
        if len(arguments) > len(shown):
            shown.append("…")
        return f"{parameters['tool']}({', '.join(shown)})"


def _json_prefix(value: Any) -> str:
    """Enough of the value's JSON to fill a summary, at a cost that does not grow with the value."""
    if not isinstance(value, dict | list):  # in one step, which is several times as fast
        return _ENCODER.encode(value)
    return "".join(islice(_ENCODER.iterencode(value), SUMMARY_LENGTH))
