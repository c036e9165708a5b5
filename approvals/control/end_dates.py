"""Tidies up after roles and stand-ins whose last day has passed. They stop counting without it."""

from django.utils import timezone

from approvals.identity import people, stand_ins
from approvals.identity.models import Grant, StandIn
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import authorize
from audit.proof import kinds
from audit.seals import intact


def record_passed() -> None:
    """Logs each end, and puts what those people had half signed back in the right inboxes."""
    passed = {"revoked_at": None, "ends_at__lte": timezone.now()}
    if Grant.objects.filter(**passed).exists() or StandIn.objects.filter(**passed).exists():
        with ProposalTransaction(changes_authority=True) as tx:
            people.revoke_ended_roles(tx)
            for stand_in in intact(StandIn.objects.filter(**passed)):
                stand_ins.end(tx, stand_in.id, actor=kinds.CONSOLE)
            authorize.recount_signatures(tx)
