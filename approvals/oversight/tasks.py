import subprocess
import sys

from celery import shared_task

from approvals.oversight import health, indexing, retention, witnesses
from approvals.oversight.erasure import attachments


@shared_task
def index_log() -> None:
    indexing.catch_up()


@shared_task
def verify_log_if_due() -> None:
    """In a process of its own, so that it takes neither time nor memory from the executors."""
    if health.verification_is_due():
        command = [sys.executable, "-P", "-m", "approvals.site.cli", "verify_log", "--if-due"]
        subprocess.run(command, check=False, stdout=subprocess.DEVNULL)


@shared_task
def ask_witness(label: str) -> None:
    witnesses.ask(label)


@shared_task
def erase_expired_proposals() -> None:
    retention.erase_expired()


@shared_task
def remove_unattached_uploads() -> None:
    attachments.remove_unattached()
