from celery import shared_task

from approvals.identity import authority, challenges


@shared_task
def verify_authority_seals() -> None:
    authority.verify_seals()


@shared_task
def delete_expired_challenges() -> None:
    challenges.delete_expired()
