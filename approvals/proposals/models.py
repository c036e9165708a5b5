from collections.abc import Iterable
from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Right

from approvals.core import links
from audit.models import id_field
from audit.proof import statuses, targets
from audit.proof.statuses import Status
from audit.seals import Sealed

EXECUTE, GATE, CONSOLE = targets.EXECUTE, targets.GATE, targets.CONSOLE
DRILL = "drill"  # the proposer of every drill
ERASED_ACCOUNT_PREFIX = "erased:"


def status_in(among: Iterable[Status]) -> str:
    """SQL with the statuses spelt out, as a kept plan can use a queue's index only then."""
    return "status IN ({})".format(", ".join(f"'{status}'" for status in sorted(among)))


def _index(name: str, among: Iterable[Status], *fields: str) -> models.Index:
    """Each queue has an index of its own, which stays as small as the queue."""
    return models.Index(name=name, fields=fields, condition=Q(status__in=sorted(map(str, among))))


class Proposal(Sealed):
    """Where a proposal stands. What it says is in its document, which `fingerprint` names."""

    sealed_at_default = ("barred", "sampled", "self_reported")

    id = id_field(primary_key=True)
    proposer = id_field()
    owner = id_field()  # the person who answers for the proposer, and so cannot approve
    status = id_field()
    revision = models.IntegerField()
    fingerprint = id_field()
    assessment = id_field(blank=True)
    wanted = ArrayField(id_field())  # the roles whose signature it waits for
    barred = ArrayField(id_field(), default=list)  # and those whose signature would not count

    # Copied from the document, for lists and queues
    action = id_field(blank=True)
    mode = id_field(blank=True)
    executor = id_field(blank=True)
    account = id_field(blank=True)
    summary = models.TextField()
    amount = models.BigIntegerField(null=True)
    currency = id_field(blank=True)
    iban = id_field(blank=True)  # the key of the payee's account; once erased, a keyed digest of it
    twin_key = id_field(blank=True)  # the same for transfers that may be one payment
    invoice_key = id_field(blank=True)  # the same for payments of one invoice to one account
    compensates = id_field(blank=True)
    due_at = models.DateTimeField()  # it is not sent before
    expires_at = models.DateTimeField(null=True)

    run = id_field(blank=True)
    profile = id_field(blank=True)
    allowance = id_field(blank=True)  # under which policy authorized it without a person
    sampled = models.BooleanField(default=False)  # an allowance covered it, but it was drawn for a person
    permission = id_field(blank=True)  # the standing permission that covers it, and of which it holds a use
    offered_by = id_field(blank=True)  # the reviewer who drew this request for a permission from a proposal

    submitted_at = models.DateTimeField()
    revised_at = models.DateTimeField()
    changed_at = models.DateTimeField()
    funded_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)

    cause = models.TextField(blank=True)  # of the present status, for the proposer
    self_reported = models.BooleanField(default=False)  # the outcome is the agent's own word
    reference = models.TextField(blank=True)  # what the target calls it
    # Null unless the bank shows the opposite of a final status: true if it failed and yet was paid, and false if it
    # succeeded, but the bank rejected it and gave the money back.
    booked_as_paid = models.BooleanField(null=True)

    class Meta:
        indexes = [
            _index("proposal_to_send", {Status.AUTHORIZED}, "executor", "due_at"),
            _index("proposal_to_fund", {Status.UNFUNDED}, "changed_at"),
            _index("proposal_to_expire", statuses.UNSENT, "expires_at", "id"),
            _index("proposal_open", set(Status) - statuses.FINAL, "changed_at", "id"),
            # Asked for as "not final", from which PostgreSQL cannot tell that it might read all of proposal_open.
            models.Index(
                name="proposal_open_twin",
                fields=["twin_key", "revised_at"],
                condition=~Q(status__in=sorted(map(str, statuses.FINAL))),
            ),
            models.Index(
                name="proposal_paid_twin",
                fields=["twin_key", "revised_at"],
                condition=Q(status=Status.SUCCEEDED.value) | Q(self_reported=True) | Q(booked_as_paid=True),
            ),
            models.Index(
                name="proposal_of_invoice", fields=["invoice_key", "revised_at"], condition=~Q(invoice_key="")
            ),
            models.Index(Right("iban", 14), name="proposal_uk_iban", condition=Q(iban__startswith="GB")),
            models.Index(name="proposal_undoing", fields=["compensates"], condition=~Q(compensates="")),
            models.Index(name="proposal_covered", fields=["permission", "revised_at"], condition=~Q(permission="")),
            models.Index(name="proposal_of_run", fields=["run"], condition=~Q(run="")),
            models.Index(
                name="proposal_open_change",
                fields=["action"],
                condition=Q(executor=CONSOLE, status__in=sorted(map(str, statuses.UNSENT))),
            ),
            _index("proposal_closed", statuses.FINAL, "changed_at", "id"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(status__in=[*map(str, Status)]), name="proposal_known_status"),
            models.CheckConstraint(condition=Q(amount__gt=0), name="proposal_positive_amount"),
            models.CheckConstraint(
                condition=~Q(proposer=DRILL, status=Status.AUTHORIZED.value), name="drill_never_authorized"
            ),
        ]

    @property
    def is_final(self) -> bool:
        return self.status in statuses.FINAL

    @property
    def is_unsent(self) -> bool:
        return self.status in statuses.UNSENT

    @property
    def payee_account(self) -> str:
        """The key of the payee's account. Empty if it moves no money, or was erased."""
        return "" if self.iban.startswith(ERASED_ACCOUNT_PREFIX) else self.iban

    @property
    def is_drill(self) -> bool:
        return self.proposer == DRILL

    @property
    def changes_console(self) -> bool:
        return self.action.startswith(f"{CONSOLE}.")

    @property
    def requests_permission(self) -> bool:
        return self.action == targets.PERMISSION and self.executor == CONSOLE

    @property
    def is_dated(self) -> bool:
        """Whether its pay date lay ahead when it was proposed."""
        return self.due_at is not None and self.due_at > self.revised_at

    def paid_at(self) -> datetime:
        """When it was sent. Until then, when it was funded or when its pay date begins, whichever is later."""
        return self.sent_at or max(self.due_at, self.funded_at or self.due_at)

    def get_absolute_url(self) -> str:
        return links.path_for_id("proposal", self.id)


class Total(models.Model):
    """Money that is open or paid, summed by the minute or day, so that no total costs more as history grows."""

    pk = models.CompositePrimaryKey("key", "currency", "bucket")
    key = id_field()
    currency = id_field()
    bucket = models.DateTimeField()
    amount = models.DecimalField(max_digits=30, decimal_places=0)


class TotalSeal(models.Model):
    """Vouches for all the rows of `Total` that have one key. See `total_seals`."""

    name = models.TextField(primary_key=True, db_collation="C")
    key = models.TextField(db_collation="C")  # empty once it has no rows
    version = models.BigIntegerField()
    nonce = models.TextField()
    tag = models.TextField()


class Queue(models.TextChoices):
    """The work that the worker does on proposals."""

    SEND = "send", "Sending"
    FOLLOW_UP = "follow_up", "Retries and look-ups"
    RECORD = "record", "Recording outcomes"
    APPLY = "apply", "Applying changes to the console"
    FUND = "fund", "Funding"
    EXPIRE = "expire", "Expiry"
    REASSESS = "reassess", "Reassessment"


class SetAside(models.Model):
    """A proposal on which a queue's work raised an error. That queue passes over it for a while. See `set_aside`."""

    pk = models.CompositePrimaryKey("proposal", "queue")
    proposal = models.ForeignKey(Proposal, models.CASCADE, db_index=False, db_constraint=False)
    queue = id_field(choices=Queue)
    error = models.TextField()  # its type alone, as a message may quote the proposal
    failed_at = models.DateTimeField()
    retry_at = models.DateTimeField()
