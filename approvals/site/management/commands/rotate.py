from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from approvals.site import apps, data_folder, rotation
from audit import alarms


class Command(BaseCommand):
    help = "Replaces the log's key or the console's secret. Stop the console first. If it is cut short, run it again."
    requires_system_checks = []  # one of them refuses an unfinished rotation

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", choices=data_folder.ROTATED)

    def handle(self, *args: Any, **options: Any) -> None:
        for fault in apps.check_secrets():
            raise CommandError(f"{fault.msg} {fault.hint}")
        try:
            if options["what"] == "log-key":
                self.stdout.write(f"The log's verifier key is now {rotation.rotate_log_key()}")
                self.stdout.write("Give it to every witness and auditor. Keep the old one, for evidence from before.")
            else:
                done = rotation.rotate_secret().body or {}
                self.stdout.write(f"Rows sealed again: {done['resealed']}. Left broken: {done['broken']}.")
                self.stdout.write("Everyone is signed out, and every webhook has a new secret.")
        except (rotation.RotationError, alarms.Tampered, DatabaseError, OSError) as error:
            raise CommandError(f"The rotation stopped: {error}") from None
        self.stdout.write("Take a backup now: earlier ones hold the old key, and no longer fit this data folder.")
