from django.db import models

from approvals.proposals.models import Proposal
from audit.models import id_field
from audit.seals import Sealed


class Dispatch(Sealed):
    """The job of carrying out one proposal. There is never a second, and the first is never deleted."""

    sealed_at_default = ("turn", "attempts", "received")

    class Step(models.TextChoices):
        CALLING = "calling"  # a worker has it; once due, that worker is presumed dead
        RETRY = "retry"  # known not to have reached the target; once due, sent again
        ASK = "ask"  # the outcome is open; once due, looked up
        REPORT = "report"  # waits for the agent's or the bank's report; once due, the outcome is unknown
        DONE = "done"

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True)
    executor = id_field(blank=True)
    endpoint = models.TextField(blank=True)
    file = id_field(blank=True)  # the SEPA file that it is in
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
            models.Index(fields=["file"], condition=~models.Q(file=""), name="dispatch_in_file"),
            models.Index(fields=["executor", "due_at"], condition=models.Q(due_at__isnull=False), name="dispatch_due"),
        ]


class Doubt(Sealed):
    """After a restore: a proposal that may have moved on since the backup, or that is known to have been let out."""

    proposal = id_field(primary_key=True)  # which the database may not know at all
    executor = id_field(blank=True)
    is_open = models.BooleanField(db_index=True)  # it has yet to be looked up
    was_sent = models.BooleanField()
    # What was sent, until a proposal counts for it. See `lost_payments`.
    payment = models.TextField(blank=True, default="")
    twin_key = id_field(blank=True, default="", db_index=True)


class SepaFile(Sealed):
    id = id_field(primary_key=True)  # its message id
    digest = id_field()
    count = models.IntegerField()
    total = models.BigIntegerField()  # in cents
    made_by = id_field()
    made_at = models.DateTimeField(db_index=True)
    downloads = models.IntegerField(default=1)


class BankReport(models.Model):
    id = id_field(primary_key=True)  # the SHA-256 of its bytes
    name = models.TextField()
    uploaded_by = id_field()
    uploaded_at = models.DateTimeField(db_index=True)


class BankLine(models.Model):
    """One thing that a report says, and what came of it."""

    class Result(models.TextChoices):
        UNMATCHED = "unmatched", "Did not match"
        KNOWN = "known", "Known already"
        NOTED = "noted", "Not yet paid"
        SETTLED = "settled", "Settled"
        ATTENTION = "attention", "Needs attention"

    pk = models.CompositePrimaryKey("report", "number")
    report = models.ForeignKey(BankReport, models.PROTECT, db_index=False)
    number = models.IntegerField()
    key = id_field()
    about = id_field(blank=True, db_index=True)  # a proposal or a SEPA file
    names = models.TextField()
    says = models.TextField()
    amount = models.TextField()
    detail = models.TextField()
    result = models.TextField(choices=Result)
    why = models.TextField()
