from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from approvals.operations import backups
from approvals.site import startup


class Command(BaseCommand):
    help = "Writes the database, the attachments and the keys to one file. The console may be running."
    requires_system_checks = ["countersign"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        startup.check()  # with the wrong folder, the backup would be of no use
        try:
            backups.create(options["file"])
        except (backups.BackupError, DatabaseError, OSError) as error:
            raise CommandError(f"No backup was made. {error}") from None
        self.stdout.write(f"Wrote {options['file']}. It holds the console's keys, so encrypt it before it travels.")
