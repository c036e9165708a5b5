from celery import shared_task

from approvals.control import end_dates


@shared_task
def record_passed_end_dates() -> None:
    end_dates.record_passed()
