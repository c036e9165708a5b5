import json
from itertools import islice
from typing import Any

from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH, ActionSummary
from approvals.actions.fields import ExactName
from approvals.core import text, validation
from audit.proof.canonical import JSON

_ARGUMENTS_IN_SUMMARY = 8
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Parameters(validation.StrictModel):
    tool: ExactName
    arguments: dict[str, Any]


class ToolCall:
    name = "tool.call"

    def schema(self) -> JSON:
        return Parameters.model_json_schema()

    def normalise(self, parameters: JSON) -> JSON:
        validation.validate(Parameters, parameters, PARAMETERS)
        return parameters

    def gist(self, parameters: JSON) -> ActionSummary:
        arguments = sorted(parameters["arguments"].items())
        shown = [f"{name}={_beginning(value)}" for name, value in arguments[:_ARGUMENTS_IN_SUMMARY]]
        if len(arguments) > len(shown):
            shown.append("…")
        return ActionSummary(text.one_line(f"{parameters['tool']}({', '.join(shown)})", SUMMARY_LENGTH))


def _beginning(value: Any) -> str:
    """More than a summary has room for, at a cost that does not grow with the value."""
    return "".join(islice(_ENCODER.iterencode(value), SUMMARY_LENGTH))
