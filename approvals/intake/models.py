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
    id = id_field(primary_key=True)
    uploader = id_field()
    name = models.TextField()
    media_type = models.TextField()
    size = models.IntegerField()
    digest = id_field()
