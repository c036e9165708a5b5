from typing import Any

from django.db import models
from django.dispatch import receiver

from audit.content import erasing
from audit.models import id_field


class Preview(models.Model):
    """Of one attachment's bytes. A trigger adds the row with the upload, and the row is the job."""

    digest = id_field(primary_key=True)
    due_at = models.DateTimeField(null=True)  # null once it is done
    attempts = models.IntegerField(db_default=0)
    length = models.IntegerField(db_default=0)  # in pages, drawn or not
    sizes = models.JSONField(db_default=[])  # the width and height of each page that was drawn

    class Meta:
        indexes = [models.Index(name="preview_due", fields=["due_at"], condition=models.Q(due_at__isnull=False))]


class Page(models.Model):
    pk = models.CompositePrimaryKey("preview", "number")
    preview = models.ForeignKey(Preview, models.CASCADE, db_index=False)
    number = models.IntegerField()
    image = models.BinaryField()
    seal = models.TextField()  # a forged picture of an invoice would mislead as well as a forged invoice


@receiver(erasing)
def _delete_on_erasure(digests: set[str], **_: Any) -> None:
    """A picture of an attachment must not outlive the attachment."""
    Preview.objects.filter(digest__in=digests).delete()
