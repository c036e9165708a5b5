from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from approvals.operations import backups, database_role


class Command(BaseCommand):
    help = "Restores a backup into an empty database. Stop the console first, and keep its data folder if you have it."
    requires_system_checks = []  # the secrets may be in the backup alone

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            backups.restore(options["file"])
        except (backups.BackupError, DatabaseError, OSError) as error:
            raise CommandError(
                f"The database was not restored. {database_role.explain(error, database_role.NOT_THE_OWNER)}"
            ) from None
        self.stdout.write(
            "Restored. Start the worker: it freezes dispatch and looks up all that was open.\n"
            "Nothing is sent until two administrators lift that freeze."
        )
