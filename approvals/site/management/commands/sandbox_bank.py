from argparse import ArgumentParser
from typing import Any

import uvloop
from django.conf import settings

from approvals.demo.bank import Bank
from approvals.demo.command import DemoCommand
from approvals.demo.ledger import Ledger
from approvals.site import data_folder, serving


class Command(DemoCommand):
    help = "Runs the demo's sandbox bank."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, required=True)
        parser.add_argument("--no-deduplication", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        bank = Bank(
            Ledger(settings.DATA_DIR / "bank.sqlite3"),
            data_folder.read_secret(settings.DATA_DIR, "bank"),
            deduplicates=not options["no_deduplication"],
        )
        uvloop.run(serving.serve(bank, "127.0.0.1", options["port"]))
