from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from approvals.identity.models import Authoritative
from audit.models import id_field


class SearchEntry(models.Model):
    """One proposal in the search index. This and the next three come from the log, and decide nothing about money."""

    position = models.BigIntegerField(primary_key=True)  # of its first entry in the log
    proposal = id_field(unique=True)
    status = id_field()
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True, db_index=True)
    submitted_at = models.DateTimeField(db_index=True)
    asked_at = models.DateTimeField(null=True)  # since when it has waited for a decision
    terms = SearchVectorField()
    currency = id_field(blank=True, default="")
    decided_on = models.DateField(null=True)  # this and the other days are the company's

    # Copied from `approvals.execution.paid`
    debited = models.BigIntegerField(default=0)
    returned = models.BigIntegerField(default=0)
    paid_on = models.DateField(null=True)
    returned_on = models.DateField(null=True)

    class Meta:
        db_table = "oversight_case"
        indexes = [
            GinIndex(fields=["terms"], name="case_by_term"),
            models.Index(fields=["status", "position"], name="case_by_status"),
            *(
                models.Index(
                    fields=[day, "position"], name=f"case_by_{day}", condition=models.Q((f"{day}__isnull", False))
                )
                for day in ("decided_on", "paid_on", "returned_on")
            ),
        ]


class ProposalAttachment(models.Model):
    """A proposal has an attachment. One file may serve several proposals, and is erased with the last."""

    pk = models.CompositePrimaryKey("digest", "upload", "proposal")
    digest = id_field()
    upload = id_field()  # stands for the uploader and the file's name
    proposal = id_field()

    class Meta:
        db_table = "oversight_enclosure"


class DailyCount(models.Model):
    pk = models.CompositePrimaryKey("day", "name", "key")
    day = models.DateField()
    name = id_field()
    key = id_field()
    count = models.DecimalField(max_digits=30, decimal_places=0)

    class Meta:
        db_table = "oversight_tally"


class IndexProgress(models.Model):
    """One row: how far the log has been read."""

    id = models.IntegerField(primary_key=True)
    size = models.BigIntegerField(default=0)
    signed = models.JSONField(default=dict)  # each person's last approval, and the time of the one before
    basis = models.TextField(default="")  # what it was read with: when that changes, the log is read again
    furthest = models.BigIntegerField(default=0)  # the size before that, as attachments are kept

    class Meta:
        db_table = "oversight_progress"


class AuditPackage(models.Model):
    """All that an auditor asks for about a period, as one ZIP file. The row is the job."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        READY = "ready"
        FAILED = "failed"

    id = id_field(primary_key=True)
    first = models.DateField()
    last = models.DateField()
    seed = models.TextField()
    sample_size = models.IntegerField()
    with_log = models.BooleanField()
    requested_by = id_field()
    requested_at = models.DateTimeField()

    state = id_field(choices=State, default=State.WAITING)
    attempt = models.IntegerField(default=0)
    active_at = models.DateTimeField()
    detail = models.TextField(blank=True)  # the step that it is at, or why it failed
    done = models.BigIntegerField(default=0)  # of that step
    total = models.BigIntegerField(default=0)
    size = models.BigIntegerField(default=0)  # in bytes
    digest = id_field(blank=True)


class AuditPackagePart(models.Model):
    """The file is in the database, as web servers and workers need share no disk."""

    pk = models.CompositePrimaryKey("package", "attempt", "number")
    package = models.ForeignKey(AuditPackage, models.CASCADE, db_index=False)
    attempt = models.IntegerField()
    number = models.IntegerField()
    raw = models.BinaryField()


class Hold(Authoritative):
    """While it is not lifted, nothing that it covers is erased."""

    id = id_field(primary_key=True)
    covers = id_field()  # a proposal, a person, an agent, or everything
    reason = models.TextField()
    placed_by = id_field()
    placed_at = models.DateTimeField()
    lifted_at = models.DateTimeField(null=True)


class Retention(Authoritative):
    """One row, or none if everything is kept."""

    id = models.IntegerField(primary_key=True)
    days = models.IntegerField()


class Reader(Authoritative):
    """A program with a read-only token."""

    class Scope(models.TextChoices):
        FEED = "feed"  # reads every entry
        WITNESS = "witness"  # only says which checkpoint it has seen

    id = id_field(primary_key=True)
    name = models.TextField()
    scope = models.TextField(choices=Scope)
    digest = id_field(unique=True)
    added_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)


class Visit(models.Model):
    """When a reader last came, and how much of the log it had then seen."""

    reader = models.OneToOneField(Reader, models.PROTECT, primary_key=True)
    size = models.BigIntegerField()
    at = models.DateTimeField()
    logged_at = models.DateTimeField(null=True)
