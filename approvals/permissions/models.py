from django.db import models

from approvals.identity.models import Authoritative
from audit.models import id_field


class Permission(Authoritative):
    """A request that was signed and put in force. What it covers is in the document of that proposal."""

    id = id_field(primary_key=True)  # the proposal's
    agent = id_field()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    revoked_by = id_field(blank=True)

    class Meta:
        indexes = [models.Index(name="permission_by_end", fields=["ends_at"])]
