from django.db import models

from approvals.proposals.models import Proposal
from audit.models import id_field
from audit.seals import Sealed


class Revision(models.Model):
    """One document of a proposal, and the idempotency key under which it came."""

    key = id_field(primary_key=True)
    request = id_field()  # tells whether a repeat has the same body
    proposal = models.ForeignKey(Proposal, models.PROTECT, db_index=False, related_name="revisions")
    number = models.IntegerField()
    fingerprint = id_field()
    summary = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "number"], name="revision_once")]


class Attachment(Sealed):
    unsealed = ("remove_at",)

    id = id_field(primary_key=True)
    uploader = id_field()
    name = models.TextField()
    media_type = models.TextField()
    size = models.IntegerField()
    digest = id_field()
    uploaded_at = models.DateTimeField(null=True)  # null if it is older than upload quotas
    remove_at = models.DateTimeField(null=True)  # unless a proposal has it by then; null once that is known

    class Meta:
        indexes = [
            models.Index(name="attachment_by_uploader", fields=["uploader", "uploaded_at"]),
            models.Index(name="attachment_by_digest", fields=["digest"]),
            models.Index(
                name="attachment_to_remove", fields=["remove_at"], condition=models.Q(remove_at__isnull=False)
            ),
        ]
