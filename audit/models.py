from typing import Any, cast

from django.db import models

from audit.seals import Sealed


class IdField(models.TextField):
    """Ids and digests are compared byte by byte, which is also the fastest way."""

    def __init__(self, **options: Any) -> None:
        super().__init__(db_collation="C", **options)

    def deconstruct(self) -> Any:
        name, path, arguments, options = super().deconstruct()
        return name, path, arguments, {key: value for key, value in options.items() if key != "db_collation"}

    def db_type(self, connection: Any) -> str:
        return "TEXT"  # for "text", Django doubles each index with one for LIKE, which this collation does not need


def id_field(**options: Any) -> models.TextField[str, str]:
    return cast("models.TextField[str, str]", IdField(**options))


class Entry(models.Model):
    """One thing that happened. `raw` is the truth; the other columns are for finding it."""

    id = models.BigAutoField(primary_key=True)
    raw = models.BinaryField()
    kind = id_field()
    time = models.DateTimeField()
    actor = id_field()
    subject = id_field()

    class Meta:
        indexes = [
            models.Index(fields=["subject", "id"], name="entry_by_subject"),
            models.Index(fields=["kind", "id"], name="entry_by_kind"),
            models.Index(fields=["actor", "kind", "id"], name="entry_by_actor"),
            models.Index(fields=["time"], name="entry_by_time"),
        ]


class Content(models.Model):
    """Bytes that the log names by digest: bodies, documents, signatures. Erasing them breaks no proof."""

    digest = models.BinaryField(primary_key=True)
    raw = models.BinaryField()


class Erasure(Sealed):
    """Why some content is gone. It is sealed, so content that was deleted with SQL alone still raises an alarm."""

    digest = id_field(primary_key=True)
    format = id_field(blank=True)  # empty for an attachment
    about = id_field()  # the subject of the entry that records it
    erased_at = models.DateTimeField()


class Pending(models.Model):
    """The entries of one transaction, waiting for their places in the tree."""

    id = models.BigAutoField(primary_key=True)
    entries = models.TextField()  # their ids, with spaces between
    hashes = models.BinaryField()
    seal = models.TextField()


class Leaf(models.Model):
    index = models.BigIntegerField(primary_key=True)
    entry = models.OneToOneField(Entry, models.DO_NOTHING, db_constraint=False, related_name="leaf")
    hashes = models.BinaryField()  # of each subtree that this leaf completes, by level


class Alarm(models.Model):
    """Something in the database is not as the console left it."""

    id = models.BigAutoField(primary_key=True)
    subject = id_field()
    cause = models.TextField()
    raised_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "cause"], name="alarm_once")]


class Witness(models.Model):
    """How the last exchange with a witness went. It decides nothing."""

    label = id_field(primary_key=True)  # its name, a plus sign and the id of its key
    size = models.BigIntegerField(default=0)  # of the checkpoint that it cosigned last
    cosigned_at = models.DateTimeField(null=True)
    tried_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    @property
    def name(self) -> str:
        return self.label.partition("+")[0]


class CosignedCheckpoint(models.Model):
    """It needs no seal, as a verifier checks it with the witness's key."""

    pk = models.CompositePrimaryKey("witness", "size", "time")
    witness = models.ForeignKey(Witness, models.PROTECT, db_index=False)
    size = models.BigIntegerField()
    time = models.DateTimeField()  # by the witness's clock
    note = models.TextField()
