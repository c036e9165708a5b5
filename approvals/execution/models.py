from datetime import datetime

from django.contrib.postgres.fields import ArrayField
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
        WATCH = "watch"  # it has succeeded; once due, looked up in case its money has come back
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

    # What follows from the bookings of it. Read these through `paid.amounts_paid`.
    debited = models.BigIntegerField(default=0)
    returned = models.BigIntegerField(default=0)
    debited_on = models.DateField(null=True)
    returned_on = models.DateField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["file"], condition=~models.Q(file=""), name="dispatch_in_file"),
            models.Index(fields=["executor", "due_at"], condition=models.Q(due_at__isnull=False), name="dispatch_due"),
            models.Index(fields=["debited_on"], condition=models.Q(debited_on__isnull=False), name="dispatch_debited"),
            models.Index(fields=["returned_on"], condition=models.Q(returned__gt=0), name="dispatch_returned"),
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
    invoice_key = id_field(blank=True, default="", db_index=True)  # and its invoice's

    class Meta:
        db_table = "execution_doubt"  # seals include the table's name


class UnkeyedPayment(models.Model):
    """A payment from before proposals had an `invoice_key`. A migration lists these, as it cannot seal their rows."""

    proposal = id_field(primary_key=True)


class FolderCounter(models.Model):
    """A number that the state store is known to have reached. See `folder_check`."""

    id = models.SmallIntegerField(primary_key=True)
    number = models.BigIntegerField()


class SepaFile(Sealed):
    id = id_field(primary_key=True)  # its message id
    digest = id_field()
    count = models.IntegerField()
    total = models.BigIntegerField()  # in cents
    made_by = id_field()
    made_at = models.DateTimeField(db_index=True)
    downloads = models.IntegerField(default=1)
    original = id_field(blank=True, default="", db_index=True)  # of a replacement: the earliest file before it
    given_up_at = models.DateTimeField(null=True)  # reviewers signed that the bank will never pay it
    is_kept_open = models.BooleanField(default=False)  # the bank refused it, and its transfers wait for a replacement

    @property
    def original_id(self) -> str:
        return self.original or self.id

    def versions(self) -> models.QuerySet[SepaFile]:
        """The original and all its replacements."""
        return SepaFile.objects.filter(models.Q(id=self.original_id) | models.Q(original=self.original_id))


class Booking(Sealed):
    """Money that the bank moved under the id of a transfer or a file. It is stored once, however often it is told."""

    class Fit(models.TextChoices):
        EXACT = "exact"
        OTHER_AMOUNT = "other amount"
        INCONSISTENT = "inconsistent"  # its details disagree with their entry
        WHOLE_FILE = "whole file"

    id = id_field(primary_key=True)
    file = id_field(db_index=True)  # the original
    about = id_field(db_index=True)  # a proposal or a SEPA file
    kind = id_field()  # a `LineKind`: debited, credited or reversed
    is_debit = models.BooleanField()
    amount = models.BigIntegerField()  # in cents; 0 if the bank gave none in euros
    fit = id_field(choices=Fit)
    reference = models.TextField(blank=True)  # the bank's, for the transfer
    entry_reference = models.TextField(blank=True)  # and for the entry that it is in
    booked_on = models.DateField(null=True, db_index=True)
    day_source = models.SmallIntegerField()  # a `DaySource`
    in_batch = models.BooleanField()
    detail = models.TextField(blank=True)  # the reason for a return


class BankStatus(Sealed):
    """What a status report says of a transfer or a file. It too is stored once."""

    id = id_field(primary_key=True)
    file = id_field(db_index=True)  # the original
    about = id_field(db_index=True)  # a proposal or a SEPA file
    sent_in = id_field(blank=True)  # the file that the bank got it in; empty if that is none of ours
    kind = id_field()  # a `LineKind`
    code = models.TextField(blank=True)
    reasons = ArrayField(models.TextField())  # codes
    with_group = models.BooleanField()  # of a rejection: all that it was sent with is rejected too
    except_for = ArrayField(id_field())  # of a file: the transfers that had a status of their own beside it
    reference = models.TextField(blank=True)
    detail = models.TextField(blank=True)


class Contradiction(models.Model):
    """Something that a bank or target has said, and that a person should look into. It decides nothing."""

    id = id_field(primary_key=True)  # the same for one cause, so that it is opened once
    about = id_field(db_index=True)  # a proposal or a SEPA file
    detail = models.TextField()
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True, db_index=True)
    closed_by = id_field(blank=True)
    reason = models.TextField(blank=True)


class BankReport(models.Model):
    id = id_field(primary_key=True)  # the SHA-256 of its bytes
    name = models.TextField()
    uploaded_by = id_field()
    uploaded_at = models.DateTimeField(db_index=True)
    is_booked = models.BooleanField(default=False)  # false for one that is older than the table of bookings


class OtherBooking(models.Model):
    """A booking that is of no SEPA transfer of this console. It is kept for reconciliation, and decides nothing."""

    id = id_field(primary_key=True)  # the same in each report that tells of it
    report = models.ForeignKey(BankReport, models.PROTECT, db_index=False)  # the first of those
    account = models.TextField(blank=True)
    booked_on = models.DateField(db_index=True)
    amount = models.BigIntegerField()  # in minor units; negative for a credit
    currency = id_field()
    reference = models.TextField(blank=True)  # the bank's
    end_to_end_id = id_field(blank=True, db_index=True)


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
    key = id_field()  # of its booking or status, if it has one
    about = id_field(blank=True, db_index=True)  # a proposal or a SEPA file
    names = models.TextField()  # the id that the bank quoted
    says = models.TextField()  # a `LineKind`
    amount = models.TextField()
    detail = models.TextField()
    result = models.TextField(choices=Result)
    why = models.TextField()
