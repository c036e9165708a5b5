"""When drills are held: at times that no one can foresee, or when someone asks for one."""

import random
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.core import exceptions
from approvals.drills.creation import create_drill
from approvals.drills.models import Schedule
from approvals.proposals.models import DRILL, Proposal
from approvals.proposals.transaction import ProposalTransaction
from audit.log import Transaction
from audit.proof import kinds


def schedule(tx: Transaction, a_month: int, *, actor: str) -> None:
    if a_month:
        Schedule.objects.update_or_create(id=1, defaults={"a_month": a_month, "next_at": _next_time(tx.now, a_month)})
    else:
        Schedule.objects.all().delete()
    tx.record(kinds.DRILLS_SET, actor=actor, subject="drills", a_month=a_month)


def _next_time(now: datetime, a_month: int) -> datetime:
    """The gaps are exponential, so the time since the last drill says nothing about the next."""
    return now + timedelta(days=30) * random.expovariate(a_month)


def create_due() -> None:
    now = timezone.now()
    due = Schedule.objects.filter(next_at__lte=now).first()
    if due and Schedule.objects.filter(next_at=due.next_at).update(next_at=_next_time(now, due.a_month)):
        create_drill(actor=kinds.CONSOLE)


def create_now(*, actor: str) -> Proposal:
    if not Schedule.objects.exists():
        raise exceptions.Conflict("drills_off", "Drills are off. Switch them on first.")
    if not (proposal := create_drill(actor=actor)):
        detail = "A drill is made from a payment or tool call that people approved, and none lends itself to one yet."
        raise exceptions.Conflict("nothing_to_copy", detail)
    return proposal


def close_answered() -> None:
    """No agent will revise a drill, so one that was sent back for changes is over."""
    with ProposalTransaction() as tx:
        sent_back = f"status = 'changes_requested' AND proposer = '{DRILL}'"
        for proposal in tx.take(sent_back, order="id", limit=100):
            tx.move(proposal, kinds.WITHDRAWN, actor=DRILL)
