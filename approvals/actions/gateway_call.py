"""A call to a tool of an MCP server that the console stands in front of: the action `mcp.NAME`."""

from collections.abc import Mapping

from approvals.actions.base import Payment
from approvals.actions.payment_mapping import PaymentMapping
from approvals.actions.tool_call import ToolCall
from audit.proof.canonical import JSON

PREFIX = "mcp."
TOOL_DIGEST = "tool"  # the key of a document's target that names the tool as administrators accepted it


class GatewayCall(ToolCall):
    template = "actions/gateway_call.html"

    def __init__(self, name: str, payments: Mapping[str, PaymentMapping]) -> None:
        """`payments` is by tool, and points into a call's arguments."""
        self.name = name
        self.payments = {tool: _within_arguments(mapping) for tool, mapping in payments.items()}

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


def _within_arguments(mapping: PaymentMapping) -> PaymentMapping:
    return mapping.model_copy(update={key: f"/arguments{pointer.path}" for key, pointer in mapping.pointers.items()})
