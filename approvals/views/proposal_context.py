"""What a proposal says, read from the stored bytes that its fingerprint names."""

from approvals import actions
from approvals.actions.custom_payment import CustomPayment
from approvals.proposals.models import Proposal
from audit.content import Contents
from audit.proof.canonical import JSON


def build(proposal: Proposal, contents: Contents) -> JSON:
    document = contents.json(proposal.fingerprint, of=proposal.id)
    parameters = document["parameters"]
    payment = actions.payment_of(document, has_amount=bool(proposal.amount))
    # The templates of these two classes list every parameter.
    action = actions.action_of(document) or (CustomPayment if payment else actions.Action)
    return {
        "proposal": proposal,
        "document": document,
        "assessment": contents.json(proposal.assessment, of=proposal.id) if proposal.assessment else None,
        "action_template": action.template,
        "parameters": parameters,
        "other_parameters": {key: value for key, value in parameters.items() if key not in action.template_parameters},
        "payment": payment,
    }
