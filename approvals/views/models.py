from django.db import models


class FormSubmission(models.Model):
    """A form that was posted, and the answer that it got. See `idempotency.py`."""

    id = models.TextField(primary_key=True)  # a keyed digest of who sent what, with which key
    received_at = models.DateTimeField(db_index=True)
    answer = models.BinaryField(null=True)  # encrypted; null until the view has returned
