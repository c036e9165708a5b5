from celery import shared_task
from django.core.management import call_command

from approvals.core import rate_limits


@shared_task
def delete_old_rate_counts() -> None:
    rate_limits.delete_old_counts()


@shared_task
def delete_expired_sessions() -> None:
    call_command("clearsessions")
