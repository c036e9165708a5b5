from django.db import models


class ScheduledTask(models.Model):
    """When a task of the schedule last ran, and whether it is queued or running now. All workers share these rows."""

    pk = models.CompositePrimaryKey("name", "argument")
    name = models.TextField()
    argument = models.TextField()  # empty for a task that takes none; other rows are deleted when their task ends
    last_run_at = models.DateTimeField()
    message_id = models.TextField()
    leased_until = models.DateTimeField(null=True)  # null once the task has ended
