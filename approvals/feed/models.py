from django.db import models
from django.db.models import Q

from audit.models import id_field
from audit.seals import Sealed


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


class Webhook(Sealed):
    """An address to which an agent has its feed posted."""

    unsealed = ("place",)

    id = id_field(primary_key=True)
    agent = id_field(db_index=True)
    url = models.TextField()
    added_at = models.DateTimeField()
    removed_at = models.DateTimeField(null=True)
    place = models.BigIntegerField()  # of the last change that has a delivery


class Delivery(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    id = models.BigAutoField(primary_key=True)
    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False)
    place = models.BigIntegerField()
    state = models.TextField(choices=State)
    failures = models.IntegerField()  # since it was last queued
    attempts = models.JSONField()  # the newest, each with its time, and the answer's status or why there was none
    queued_at = models.DateTimeField(db_index=True)
    due_at = models.DateTimeField(null=True)  # while pending; also the end of a worker's lease

    class Meta:
        constraints = [models.UniqueConstraint(fields=["webhook", "place"], name="delivery_once")]
        indexes = [
            models.Index(fields=["webhook", "due_at", "place"], name="delivery_due", condition=Q(due_at__isnull=False))
        ]
