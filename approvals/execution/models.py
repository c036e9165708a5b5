from django.db import models

from approvals.proposals.models import Proposal
from audit.models import id_field
from audit.seals import Sealed


class Dispatch(Sealed):
    """The job of carrying out one proposal. There is never a second, and the first is never deleted."""

    class Step(models.TextChoices):
        CALLING = "calling"  # a worker has it; once due, that worker is presumed dead
        RETRY = "retry"  # known not to have reached the target; once due, sent again
        ASK = "ask"  # the outcome is open; once due, looked up
        REPORT = "report"  # claimed by the agent; once due, the outcome is unknown
        DONE = "done"

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True)
    executor = id_field(blank=True)
    endpoint = models.TextField(blank=True)
    claim_key = id_field(blank=True)
    step = id_field(choices=Step)
    due_at = models.DateTimeField(null=True)
    turn = models.IntegerField(default=0)  # counts leases, so that a late answer is known to be late
    attempts = models.IntegerField(default=0)
    received = models.BooleanField(default=False)  # the target has said that it has the order
    began_at = models.DateTimeField()
    recognised_until = models.DateTimeField(null=True)  # as was declared when it was first sent
    not_after = models.DateTimeField()
    news = models.TextField(blank=True)  # the last that was heard

    class Meta:
        indexes = [
            models.Index(fields=["executor", "due_at"], condition=models.Q(due_at__isnull=False), name="dispatch_due")
        ]
