from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich import progress
from rich.console import Console

from approvals.oversight import exports
from audit import alarms, log, tree
from audit.proof import kinds


class Command(BaseCommand):
    help = "Writes the whole log to a new file, for `countersign verify`. The export is logged."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        console = Console(stderr=True)
        shown: dict[str, Any] = {"console": console, "transient": True, "disable": not console.is_terminal}
        try:
            with options["file"].open("xb") as file:
                lines = exports.whole_log(actor=kinds.CONSOLE)
                file.writelines(progress.track(lines, "Exporting", total=tree.size(), **shown))
        except OSError as error:
            raise CommandError(f"{options['file']} cannot be written: {error.strerror}.") from None
        except alarms.Tampered as alarm:
            log.record_alarms()
            raise CommandError(f"An alarm was raised, and the file is not whole: {alarm}.") from None
