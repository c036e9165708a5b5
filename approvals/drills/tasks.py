from celery import shared_task

from approvals.drills import scheduling


@shared_task
def create_due_drills() -> None:
    scheduling.create_due()


@shared_task
def close_answered_drills() -> None:
    scheduling.close_answered()
