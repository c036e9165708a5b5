"""A call to a tool of an MCP server that the console stands in front of: the action `mcp.NAME`."""

from collections.abc import Mapping

from approvals.actions.payment_mapping import PaymentMapping
from approvals.actions.tool_call import ToolCall

PREFIX = "mcp."
TOOL_DIGEST = "tool"  # the key of a document's target that names the tool as administrators accepted it


class GatewayCall(ToolCall):
    template = "actions/gateway_call.html"

    def __init__(self, name: str, payments: Mapping[str, PaymentMapping]) -> None:
        super().__init__(payments)
        self.name = name
