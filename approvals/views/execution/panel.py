"""What a proposal's own page says of its execution."""

from django import template
from django.utils import timezone

from approvals.control import pending, settlement
from approvals.control.settlement import Settle
from approvals.execution import contradictions, paid
from approvals.execution.models import Dispatch
from approvals.identity import authority, directory
from approvals.identity.models import REVIEWER
from approvals.policy import name_checks
from approvals.policy.models import Payee
from approvals.policy.visibility import Viewer
from approvals.proposals.models import Proposal
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

register = template.Library()


@register.filter
def execution_for(proposal: Proposal, viewer: Viewer) -> JSON:
    person = viewer.person
    if not proposal.sent_at:
        return {}
    about: JSON = {"dispatch": Dispatch.objects.filter(pk=proposal.id).first()}
    if about["dispatch"] and (about["dispatch"].file or about["dispatch"].returned):
        about["paid"] = paid.amounts_paid([proposal])[proposal.id]
    about["contradictions"] = list(contradictions.still_open().filter(about=proposal.id))
    if proposal.is_final and (settled := settlement.signers_of_settlement(proposal.id)):
        about["settlement"], about["settled_by"] = settled[0], ", ".join(map(directory.current().name_of, settled[1]))
    if proposal.status == Status.SUCCEEDED:
        about["undone_by"] = viewer.visible(
            Proposal.objects.filter(compensates=proposal.id).exclude(compensates="")[:10]
        )
    if (dispatch := about["dispatch"]) and not proposal.is_final:
        is_sending = proposal.status == Status.EXECUTING and dispatch.is_sending
        about["may_stop"] = is_sending and dispatch.step == dispatch.Step.RETRY and REVIEWER in person.roles
        about["may_settle"] = not is_sending and not person.roles.keys().isdisjoint(Settle.roles)
        about["pending"] = pending.changes(Settle, proposal=proposal.id)
        about["too_early"] = timezone.now() < dispatch.not_after
    return about


@register.filter
def failed_name_check(payee: Payee, version: authority.Version) -> bool:
    return bool(name_checks.failed_on(version, payee.name, payee.iban))
