import os
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich import progress
from rich.console import Console

from approvals.oversight import health
from audit import alarms, stores, tree
from audit.proof import reports

_WAIT_SECONDS = 3600  # for another verification to end


class Command(BaseCommand):
    help = "Verifies the whole log in place, as `countersign verify` would its export, and records the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--if-due", action="store_true", help="at low priority, and only if a day has passed")

    def handle(self, *args: Any, **options: Any) -> None:
        with stores.current().locked("verification", seconds=_WAIT_SECONDS):
            if options["if_due"]:
                if not health.verification_is_due():
                    return
                os.nice(10)
            console = Console(stderr=True)
            shown: dict[str, Any] = {"console": console, "transient": True, "disable": not console.is_terminal}
            try:
                verified = health.verify(partial(progress.track, description="Verifying", total=tree.size(), **shown))
            except alarms.Tampered as alarm:
                raise CommandError(f"An alarm was raised: {alarm}.") from None
        self.stdout.write("\n".join(reports.of_export(verified).lines()))
