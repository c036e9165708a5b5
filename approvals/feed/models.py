from django.db import models

from audit.models import id_field


class Arrival(models.Model):
    """What one statement did to one proposer's proposals. A trigger writes it; it waits here for its places."""

    id = models.BigAutoField(primary_key=True)
    proposer = id_field()
    changes = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["proposer", "id"], name="arrival_in_order")]


class Item(models.Model):
    """One change in a proposer's feed. Places are given after the commit, so a later one is never seen first."""

    pk = models.CompositePrimaryKey("proposer", "place")
    proposer = id_field()
    place = models.BigIntegerField()  # from 1, without gaps
    proposal = id_field()
    status = id_field()
    revision = models.IntegerField()
    at = models.DateTimeField()
