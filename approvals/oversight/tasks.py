import subprocess
import sys

from celery import shared_task

from approvals.oversight import health, indexing, retention, witnesses
from approvals.oversight.audit_package import jobs
from approvals.oversight.erasure import attachments


@shared_task
def index_log() -> None:
    indexing.catch_up()


@shared_task
def verify_log_if_due() -> None:
    if health.verification_is_due():
        _run_apart("verify_log", "--if-due")


@shared_task
def make_audit_packages() -> None:
    if jobs.any_due():
        _run_apart("make_audit_packages")


@shared_task
def remove_expired_audit_packages() -> None:
    jobs.remove_expired()


@shared_task
def ask_witness(label: str) -> None:
    witnesses.ask(label)


@shared_task
def erase_expired_proposals() -> None:
    retention.erase_expired()


@shared_task
def remove_unattached_uploads() -> None:
    attachments.remove_unattached()


def _run_apart(*command: str) -> None:
    """In a process of its own, so that it takes neither time nor memory from the executors."""
    subprocess.run([sys.executable, "-P", "-m", "approvals.site.cli", *command], check=False, stdout=subprocess.DEVNULL)
