import os
from typing import Any

from django.core.management.base import BaseCommand

from approvals.oversight.audit_package import jobs


class Command(BaseCommand):
    help = "Makes the audit packages that have been asked for, at low priority. The worker runs this by itself."
    requires_system_checks = []  # the worker has passed them, and they load every view

    def handle(self, *args: Any, **options: Any) -> None:
        os.nice(10)
        jobs.make_due()
