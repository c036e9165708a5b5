from celery import shared_task

from approvals.notifications import config, enqueue, sending, token_reminders


@shared_task
def enqueue_notices() -> None:
    if settings := config.load_if_valid():
        enqueue.from_log(settings)
        enqueue.from_clock(settings)
        token_reminders.enqueue_expiring(settings)


@shared_task
def send_notices(transport: str) -> None:
    sending.send_due(transport)


@shared_task
def delete_old_notices() -> None:
    enqueue.delete_old()
