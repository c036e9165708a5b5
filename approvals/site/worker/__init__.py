"""The worker: its process, its loops, and the schedule, beat and pool of its Celery tasks."""
