from datetime import datetime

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
        ASK = "ask"  # the outcome is not known yet; once due, looked up
        REPORT = "report"  # waits for the agent's or the bank's report; once due, the outcome is unknown
        DONE = "done"

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True)
    executor = id_field(blank=True)
    endpoint = models.TextField(blank=True)
    file = id_field(blank=True)  # the SEPA file that it is in
    claim_key = id_field(blank=True)
    step = id_field(choices=Step)
    due_at = models.DateTimeField(null=True)
    turn = models.IntegerField(default=0)  # the number of the current lease, so that a late answer is known as late
    attempts = models.IntegerField(default=0)
    received = models.BooleanField(default=False)  # the target has said that it has the order
    began_at = models.DateTimeField()
    recognised_until = models.DateTimeField(null=True)  # the target deduplicates repeats until then
    not_after = models.DateTimeField()  # the latest attempt must not take effect after this
    news = models.TextField(blank=True)  # the latest progress note

    class Meta:
        indexes = [
            models.Index(fields=["file"], condition=~models.Q(file=""), name="dispatch_in_file"),
            models.Index(fields=["executor", "due_at"], condition=models.Q(due_at__isnull=False), name="dispatch_due"),
        ]

    @property
    def is_sending(self) -> bool:
        return self.step in (self.Step.CALLING, self.Step.RETRY)

    def take_lease(self, step: str, *, until: datetime) -> None:
        """No other worker touches it until then, and the answer to any earlier call counts as late."""
        self.step, self.due_at = step, until
        self.turn += 1


class RestoreCheck(Sealed):
    """After a restore: a proposal that was open in the backup, or that the journal shows as sent since."""

    proposal = id_field(primary_key=True)  # which the database may not know at all
    executor = id_field(blank=True)
    is_open = models.BooleanField(db_index=True)  # it has yet to be looked up
    was_sent = models.BooleanField()
    # What was sent, as JSON, until a proposal counts towards the totals in its place. See `lost_payments`.
    payment = models.TextField(blank=True, default="")
    twin_key = id_field(blank=True, default="", db_index=True)  # that payment's duplicate key

    class Meta:
        db_table = "execution_doubt"  # seals include the table's name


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
    key = id_field()  # the same for a line that a later report repeats
    about = id_field(blank=True, db_index=True)  # a proposal or a SEPA file
    names = models.TextField()  # the id that the bank quoted
    says = models.TextField()  # a `LineKind`
    amount = models.TextField()
    detail = models.TextField()
    result = models.TextField(choices=Result)
    why = models.TextField()
