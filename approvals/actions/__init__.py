"""What can be proposed: each action's parameters, their normal form, and a line that sums them up."""

from approvals.actions.base import Action, ActionSummary
from approvals.actions.release import DocumentRelease
from approvals.actions.tool_call import ToolCall
from approvals.actions.transfer import Transfer

__all__ = ["BUILT_IN", "Action", "ActionSummary"]

BUILT_IN: dict[str, Action] = {action.name: action for action in (Transfer(), ToolCall(), DocumentRelease())}
