"""What a proposal says, read from the stored bytes that its fingerprint names."""

from approvals.actions import BUILT_IN
from approvals.actions.release import DocumentRelease
from approvals.actions.tool_call import ToolCall
from approvals.actions.transfer import Transfer
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.proof.canonical import JSON

# What the templates give a place of its own. Any other parameter is listed after those, so none can go unseen.
_LAID_OUT = {
    Transfer.name: {"amount", "currency", "payee", "reference", "execute_on", "duplicate_of"},
    ToolCall.name: {"tool", "arguments"},
    DocumentRelease.name: {"to", "subject", "body"},
}


def build(proposal: Proposal, contents: Contents) -> JSON:
    document = contents.json(proposal.fingerprint, of=proposal.id)
    action, parameters = document["action"], document["parameters"]
    layout = action if parameters and action in _LAID_OUT else ""
    return {
        "proposal": proposal,
        "document": document,
        "assessment": contents.json(proposal.assessment, of=proposal.id) if proposal.assessment else None,
        "layout": layout,
        "gist": BUILT_IN[Transfer.name].gist(parameters) if layout == Transfer.name else None,
        "rest": {name: value for name, value in parameters.items() if name not in _LAID_OUT.get(layout, ())},
    }
