"""A call to one of the agent's own tools, with any arguments."""

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

from approvals.actions.base import PARAMETERS, SUMMARY_LENGTH, Action, Payment
from approvals.actions.fields import ExactName
from approvals.actions.payment_mapping import PaymentMapping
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

    def __init__(self, payments: Mapping[str, PaymentMapping] | None = None) -> None:
        """`payments` is by tool, and points into a call's arguments."""
        self.payments = {tool: _within_arguments(mapping) for tool, mapping in (payments or {}).items()}

    @property
    def moves_money(self) -> bool:
        """Whether any of its tools does."""
        return bool(self.payments)

    def target(self, parameters: JSON) -> JSON:
        mapping = self.payments.get(parameters["tool"])
        return {"payment": mapping.to_json()} if mapping else {}

    def payment(self, parameters: JSON) -> Payment | None:
        mapping = self.payments.get(parameters["tool"])
        return mapping.read(self.name, parameters) if mapping else None

    def with_payment(self, parameters: JSON, payment: Payment) -> JSON:
        return self.payments[parameters["tool"]].write(parameters, payment)

    def normalise(self, parameters: JSON) -> JSON:
        validation.validate(Parameters, parameters, PARAMETERS)
        return parameters

    def summary(self, parameters: JSON) -> str:
        arguments = sorted(parameters["arguments"].items())
        shown = [f"{name}={_json_prefix(value)}" for name, value in arguments[:_ARGUMENTS_IN_SUMMARY]]
        if len(arguments) > len(shown):
            shown.append("…")
        return f"{parameters['tool']}({', '.join(shown)})"


def _within_arguments(mapping: PaymentMapping) -> PaymentMapping:
    return mapping.model_copy(update={key: f"/arguments{pointer.path}" for key, pointer in mapping.pointers.items()})


def _json_prefix(value: Any) -> str:
    """Enough of the value's JSON to fill a summary, at a cost that does not grow with the value."""
    if not isinstance(value, dict | list):  # in one step, which is several times as fast
        return _ENCODER.encode(value)
    return "".join(islice(_ENCODER.iterencode(value), SUMMARY_LENGTH))
