from celery import shared_task

from approvals.execution import new_payments


@shared_task
def reassess_new_payments() -> None:
    new_payments.reassess_waiting()
