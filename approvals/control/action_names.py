"""What people call each kind of proposal. An action's own name is for policy files and the API."""

from django.utils.translation import gettext_lazy as _

from approvals.actions.document_release import DocumentRelease
from approvals.actions.tool_call import ToolCall
from approvals.actions.transfer import Transfer
from audit.proof.targets import PERMISSION

NOUNS = {
    Transfer.name: _("bank transfer"),
    ToolCall.name: _("tool call"),
    DocumentRelease.name: _("document release"),
    PERMISSION: _("standing permission"),
    "console.add_passkey": _("new passkey"),
    "console.add_person": _("new person"),
    "console.add_reader": _("new reader of the record"),
    "console.adopt_policy": _("policy change"),
    "console.apply_setup": _("set-up file"),
    "console.correct_person": _("correction of a name or address"),
    "console.disqualify_profile": _("disqualification of an agent's profile"),
    "console.end_stand_in": _("end of a stand-in"),
    "console.end_token": _("end of a token"),
    "console.erase_person": _("erasure of a person"),
    "console.erase_proposal": _("erasure of a proposal"),
    "console.freeze": _("freeze"),
    "console.grant_role": _("new role"),
    "console.import_payees": _("import of payees"),
    "console.issue_token": _("new token"),
    "console.lift_freeze": _("end of a freeze"),
    "console.lift_hold": _("end of a hold"),
    "console.limit_role": _("change of a role's end date"),
    "console.name_stand_in": _("new stand-in"),
    "console.place_hold": _("hold on records"),
    "console.qualify_profile": _("qualification of an agent's profile"),
    "console.remove_budget": _("removal of a budget"),
    "console.remove_person": _("removal of a person"),
    "console.replace_file": _("replacement of a payment file"),
    "console.retire_agent": _("retirement of an agent"),
    "console.revoke_passkey": _("removal of a passkey"),
    "console.revoke_reader": _("removal of a reader of the record"),
    "console.revoke_role": _("removal of a role"),
    "console.set_agent": _("agent change"),
    "console.set_budget": _("budget change"),
    "console.set_drills": _("change to drills"),
    "console.set_payee": _("payee change"),
    "console.set_register_entry": _("change to the agent register"),
    "console.set_retention": _("retention change"),
    "console.set_stop": _("change to a stop condition"),
    "console.set_time_zone": _("time zone change"),
    "console.set_tools": _("change to a gateway's tools"),
    "console.settle": _("settlement of an unknown outcome"),
    "console.stop_sending": _("stop to further attempts"),
}


def noun_for(action: str) -> str:
    """An operator's own action has only its name: `shop.close_account` is "shop close account"."""
    return str(NOUNS.get(action) or action.replace(".", " ").replace("_", " "))
