from celery import shared_task

from approvals.proposals import total_checks


@shared_task
def verify_total_seals() -> None:
    total_checks.check_next_batches()
