from typing import Any

from django.db import models
from django.dispatch import receiver

from audit.content import erasing
from audit.models import id_field


class Reason(models.TextChoices):
    """In the order in which a message lists them."""

    ESCALATION = "escalation"
    WAITING = "waiting"
    ABSTENTION = "abstention"
    NOTE = "note"
    REMINDER = "reminder"
    OUTCOME = "outcome"
    TOKEN = "token"


class Cursor(models.Model):
    """One row: how many leaves of the log have been read."""

    id = models.IntegerField(primary_key=True, default=1)
    position = models.BigIntegerField(default=0)
    reviewers = models.TextField(default="")  # a digest of who was there to sign, at the last look


class Notice(models.Model):
    """One thing to tell one recipient. It stays after it is sent, so that it is never told twice."""

    pk = models.CompositePrimaryKey("recipient", "proposal", "reason", "about")
    recipient = id_field()  # a person's id, or a channel's name
    proposal = id_field()  # or the id of a token that expires
    reason = id_field(choices=Reason)
    about = id_field()  # tells one such notice from the next: an assessment, a status, a time, a leaf
    noted_at = models.DateTimeField()
    urgent = models.BooleanField(default=False)  # it does not wait for more news
    done = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(name="notice_unsent", fields=["recipient", "noted_at"], condition=models.Q(done=False))]


class Watch(models.Model):
    """When to look again at a proposal that is in review."""

    proposal = id_field(primary_key=True)
    due_at = models.DateTimeField(db_index=True)
    recount = models.BooleanField(default=False)  # look now, as there may be too few left who can sign

    class Meta:
        indexes = [models.Index(name="watch_to_recount", fields=["due_at"], condition=models.Q(recount=True))]


class Outlet(models.Model):
    """When one recipient may next be sent a message, and how the last one went."""

    recipient = id_field(primary_key=True)
    free_at = models.DateTimeField()  # a lease, or the pause after a failure
    sent_at = models.DateTimeField(null=True)
    failures = models.IntegerField(default=0)  # in a row
    trouble = models.TextField(blank=True)


class Absence(models.Model):
    person = id_field(primary_key=True)
    first_day = models.DateField()
    last_day = models.DateField()


@receiver(erasing)
def _delete_on_erasure(people: set[str], **_: Any) -> None:
    Absence.objects.filter(person__in=people).delete()
    Outlet.objects.filter(recipient__in=people).delete()  # a mail server's complaint may quote the address
